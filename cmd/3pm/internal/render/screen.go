package render

import (
	"io"
	"os"

	"golang.org/x/term"
)

// A Screen is what output is drawn for.
type Screen struct {
	Columns  int
	Terminal bool
	Colour   bool
}

// ScreenOf describes w. Anything but a terminal is 80 columns without colour.
func ScreenOf(w io.Writer) Screen {
	screen := Screen{Columns: 80}
	file, ok := w.(*os.File)
	if !ok {
		return screen
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return screen
	}
	if columns > 0 {
		screen.Columns = columns
	}
	screen.Terminal = true
	screen.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return screen
}

// A Colour is the parameter of a terminal's colour sequence; "" is none.
type Colour string

// The colours.
const (
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Paint colours escaped text, if the screen has colour.
func (s Screen) Paint(colour Colour, text string) string {
	if !s.Colour || colour == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
