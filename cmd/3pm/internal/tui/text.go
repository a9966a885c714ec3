package tui

import (
	"strings"

	"threepm/cmd/3pm/internal/render"
)

// clip cuts a line of escaped text and colours to the screen's width. A screen
// without colour gets none, not even an app's.
func clip(screen render.Screen, line string) string {
	var out strings.Builder
	for room := screen.Columns; ; {
		text, rest, coloured := strings.Cut(line, "\x1b")
		shown := render.Fit(text, room)
		out.WriteString(shown)
		room -= render.Width(shown)
		if !coloured || shown != text {
			return out.String()
		}
		colour, after, _ := strings.Cut(rest, "m")
		if screen.Colour {
			out.WriteString("\x1b" + colour + "m")
		}
		line = after
	}
}

// heading draws a rule of exactly the width, with a label in it.
func heading(screen render.Screen, label string, width int) string {
	return screen.Paint(render.Bold, render.Fit("─ "+label+" "+strings.Repeat("─", width), width))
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
