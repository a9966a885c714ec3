package tui

import (
	"sort"
	"strings"

	"threepm/cmd/3pm/internal/render"
)

// clip cuts a line of escaped text and colours to the screen's width. A screen
// without colour gets none, not even an app's.
func clip(screen render.Screen, line string) string {
	var out strings.Builder
	for room := screen.Columns; ; {
		text, rest, coloured := strings.Cut(line, "\x1b")
		shown := prefix(text, room)
		out.WriteString(shown)
		if room -= render.Width(shown); !coloured || shown != text {
			return out.String()
		}
		var colour string
		if colour, line, _ = strings.Cut(rest, "m"); screen.Colour {
			out.WriteString("\x1b" + colour + "m")
		}
	}
}

// prefix returns as much of text as fits the columns.
func prefix(text string, columns int) string {
	if render.Width(text) <= columns {
		return text
	}
	runes := []rune(text)
	return string(runes[:sort.Search(len(runes), func(n int) bool { return render.Width(string(runes[:n+1])) > columns })])
}

// heading draws a rule of exactly the width, with a label in it.
func heading(screen render.Screen, label string, width int) string {
	return screen.Paint(render.Bold, prefix("─ "+label+" "+strings.Repeat("─", width), width))
}

// fill cuts or pads lines to the height.
func fill(lines []string, height int) []string {
	filled := make([]string, height)
	copy(filled, lines)
	return filled
}

func splitLines(text []byte) []string {
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}
