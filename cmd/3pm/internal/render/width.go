package render

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	zeroWidthJoiner = '\u200d'
	emojiSelector   = '\ufe0f'
)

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

// Fit returns as much of escaped text as fits the columns.
func Fit(text string, columns int) string {
	total, previous := 0, rune(0)
	for i, r := range text {
		if total += advance(previous, r); total > columns {
			return text[:i]
		}
		previous = r
	}
	return text
}

// truncate is [Fit] with a mark where the text was cut.
func truncate(text string, columns int) string {
	if Width(text) <= columns {
		return text
	}
	return Fit(text, columns-1) + "…"
}
