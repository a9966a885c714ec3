package render

import (
	"bufio"
	"bytes"
	"io"
	"time"

	"threepm/agent/logline"
)

// Lines merges several logs into one output, each line under its log's prefix.
// A terminal gets their text escaped; anything else gets their bytes.
type Lines struct {
	// Now is the time that lines are given. It is zero for those of the past.
	Now time.Time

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
	return l.StyledWriter(prefix, colour, logline.Style{}, false)
}

// StyledWriter is [Lines.Writer] for lines that are stamped or turned into JSON.
// With hasObjects, the log's JSON objects pass as they are.
func (l *Lines) StyledWriter(prefix string, colour Colour, style logline.Style, hasObjects bool) io.Writer {
	if prefix != "" {
		prefix = l.screen.Paint(colour, Escape(prefix))
	}
	return &prefixed{lines: l, prefix: prefix, usual: style, hasObjects: hasObjects}
}

// EndLine finishes a partial line, if there is one.
func (l *Lines) EndLine() {
	p := l.open
	if p == nil {
		return
	}
	p.writeText(p.held)
	l.open, p.held, p.begun = nil, nil, false
	if l.screen.Terminal && !p.style.JSON {
		_, _ = l.out.WriteString("\x1b[0m") // an app's colours end with its line
	}
	_, _ = l.out.Write(p.style.AppendClosing(l.out.AvailableBuffer(), l.Now)) // errors stick until Flush
}

// Flush writes what is buffered.
func (l *Lines) Flush() error { return l.out.Flush() }

// longestObject is above any that the agent writes: 256 KiB of text, each byte escaped as six.
const longestObject = 2 << 20

type prefixed struct {
	lines      *Lines
	prefix     string
	usual      logline.Style
	hasObjects bool
	begun      bool          // some of the open line has been written
	style      logline.Style // of that line
	held       []byte        // the start of a character or an object, which cannot be told without its end
}

func (p *prefixed) Write(data []byte) (int, error) {
	l := p.lines
	for line := range bytes.Lines(data) {
		if l.open != p {
			l.EndLine()
			l.open = p
		}
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if len(p.held) > 0 {
			text = append(p.held, text...)
		}
		if p.hasObjects && !p.begun && !whole && len(text) < longestObject {
			p.held = append(p.held[:0], text...)
			continue
		}
		ready := logline.WholeCharacters(text)
		p.writeText(ready)
		p.held = append(p.held[:0], text[len(ready):]...)
		if whole {
			l.EndLine()
		}
	}
	if _, err := l.out.Write(nil); err != nil { // the first error of any write above
		return 0, err
	}
	return len(data), nil
}

func (p *prefixed) writeText(text []byte) {
	l := p.lines
	if !p.begun {
		if p.begun, p.style = true, p.usual; p.hasObjects && logline.IsObject(text) {
			p.style = logline.Style{}
		}
		_, _ = l.out.Write(p.style.AppendOpening(append(l.out.AvailableBuffer(), p.prefix...), l.Now)) // errors stick
	}
	text = p.style.AppendText(l.out.AvailableBuffer(), text)
	if l.screen.Terminal {
		text = []byte(EscapeLog(string(text)))
	}
	_, _ = l.out.Write(text) // errors stick
}
