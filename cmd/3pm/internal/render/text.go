// Package render owns how rows and messages look on a terminal. Whatever comes
// from a user or an app goes through [Escape] on its way there.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	zeroWidthJoiner = '\u200d'
	emojiSelector   = '\ufe0f'
)

// commandsTerminal reports whether r moves the cursor, starts an escape
// sequence or reorders the text around it.
func commandsTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape spells out what a terminal would obey, and bytes that are not UTF-8.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, commandsTerminal) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if commandsTerminal(r) || r == utf8.RuneError {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		out.WriteString(char)
		text = text[size:]
	}
	return out.String()
}

// EscapeLog is [Escape] for a line of a log, which keeps its tabs and colours.
func EscapeLog(line string) string {
	var out strings.Builder
	line = strings.TrimSuffix(line, "\r")
	for {
		i := strings.IndexAny(line, "\t\x1b")
		if i < 0 {
			return out.String() + Escape(line)
		}
		out.WriteString(Escape(line[:i]))
		line = line[i:]
		n := harmlessPrefix(line)
		if n > 0 {
			out.WriteString(line[:n])
		} else {
			out.WriteString(Escape(line[:1]))
		}
		line = line[max(n, 1):]
	}
}

// harmlessPrefix returns the length of the tab or colour that starts text, or 0.
func harmlessPrefix(text string) int {
	if text[0] == '\t' {
		return 1
	}
	rest, ok := strings.CutPrefix(text, "\x1b[")
	if rest = strings.TrimLeft(rest, "0123456789;:"); ok && strings.HasPrefix(rest, "m") {
		return len(text) - len(rest) + 1
	}
	return 0
}

// JSON writes value as indented JSON that is also safe to show on a terminal.
func JSON[T any](w io.Writer, value T) error { return writeJSON(w, value, "  ") }

// JSONLine is [JSON] on one line.
func JSONLine[T any](w io.Writer, value T) error { return writeJSON(w, value, "") }

func writeJSON[T any](w io.Writer, value T, indent string) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	safe := make([]byte, 0, plain.Len())
	for _, r := range plain.String() {
		if r != '\n' && commandsTerminal(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	_, err := w.Write(safe)
	return err
}

// Width returns the number of columns that escaped text takes.
func Width(text string) int {
	total, previous := 0, rune(0)
	for _, r := range text {
		total += advance(previous, r)
		previous = r
	}
	return total
}

// advance returns how far r moves the cursor when it follows previous.
func advance(previous, r rune) int {
	switch {
	case r < utf8.RuneSelf:
		return 1
	case r == emojiSelector && !isWide(previous): // widens the symbol before it
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf), previous == zeroWidthJoiner && unicode.Is(unicode.So, r):
		return 0
	case isWide(r):
		return 2
	}
	return 1
}

func isWide(r rune) bool {
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

// truncate cuts escaped text to at most columns, marking the cut.
func truncate(text string, columns int) string {
	if Width(text) <= columns {
		return text
	}
	total, previous := 0, rune(0)
	for i, r := range text {
		if total += advance(previous, r); total >= columns {
			return text[:i] + "…"
		}
		previous = r
	}
	return text
}
