// Package render owns how rows and messages look on a terminal. Whatever comes
// from a user or an app goes through [Escape] on its way there.
package render

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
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
		if n := harmlessPrefix(line); n > 0 {
			out.WriteString(line[:n])
			line = line[n:]
		} else {
			out.WriteString(Escape(line[:1]))
			line = line[1:]
		}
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
