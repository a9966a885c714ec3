package render

import (
	"bufio"
	"bytes"
	"io"
)

// Lines merges several logs into one output, each line under its log's prefix.
// A terminal gets their text escaped; anything else gets their bytes.
type Lines struct {
	out    *bufio.Writer
	screen Screen
	open   *prefixed // the log whose line is unfinished
}

// NewLines returns lines that go to w at each [Lines.Flush].
func NewLines(w io.Writer, screen Screen) *Lines {
	return &Lines{out: bufio.NewWriterSize(w, 64<<10), screen: screen}
}

// Writer returns the writer for one log.
func (l *Lines) Writer(prefix string, colour Colour) io.Writer {
	return &prefixed{l, l.screen.Paint(colour, Escape(prefix))}
}

// EndLine finishes a partial line, if there is one.
func (l *Lines) EndLine() {
	if l.open == nil {
		return
	}
	l.open = nil
	if l.screen.Terminal {
		_, _ = l.out.WriteString("\x1b[0m") // an app's colours end with its line
	}
	_ = l.out.WriteByte('\n') // errors stick until Flush
}

// Flush writes what is buffered.
func (l *Lines) Flush() error { return l.out.Flush() }

type prefixed struct {
	lines  *Lines
	prefix string
}

func (p *prefixed) Write(data []byte) (int, error) {
	l := p.lines
	for line := range bytes.Lines(data) {
		if l.open != p {
			l.EndLine()
			l.open = p
			_, _ = l.out.WriteString(p.prefix) // errors stick until the write below
		}
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if l.screen.Terminal {
			text = []byte(EscapeLog(string(text)))
		}
		if _, err := l.out.Write(text); err != nil {
			return 0, err
		}
		if whole {
			l.EndLine()
		}
	}
	return len(data), nil
}
