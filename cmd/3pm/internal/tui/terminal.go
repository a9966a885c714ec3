package tui

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/term"
)

const (
	// The alternate screen, no cursor, marked pastes and no wrapping. Without
	// wrapping, a character that is wider than was reckoned harms its own line alone.
	enterModes = "\x1b[?1049h\x1b[?25l\x1b[?2004h\x1b[?7l"
	leaveModes = reset + "\x1b[?7h\x1b[?2004l\x1b[?25h\x1b[?1049l"
	reset      = "\x1b[0m"

	// stopDelay is ample time for a stop signal to reach every thread.
	stopDelay = 100 * time.Millisecond
)

// ErrNoTerminal means that there is nothing to draw on, or no keys to read.
var ErrNoTerminal = errors.New("the dashboard needs a terminal; in a script, use 3pm ls --json or 3pm logs")

type terminal struct {
	in, out *os.File
	found   *term.State // as it must be left
	shown   []string    // by line
}

func openTerminal(in, out *os.File) (*terminal, error) {
	found, err := term.GetState(int(in.Fd()))
	if err != nil || !term.IsTerminal(int(out.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil, ErrNoTerminal
	}
	t := &terminal{in: in, out: out, found: found}
	if err := t.enter(); err != nil {
		t.leave()
		return nil, err
	}
	return t, nil
}

// enter takes the terminal over, whatever state it is in, for a whole new frame.
func (t *terminal) enter() error {
	if _, err := term.MakeRaw(int(t.in.Fd())); err != nil {
		return fmt.Errorf("cannot set up the terminal: %w", err)
	}
	t.shown = nil
	_, err := t.out.WriteString(enterModes)
	return err
}

// leave fails only for a terminal that has gone, and so needs no mending.
func (t *terminal) leave() {
	_, _ = t.out.WriteString(leaveModes)
	_ = term.Restore(int(t.in.Fd()), t.found)
}

// suspend does what Ctrl-Z does outside raw mode. With no shell to return to,
// the kernel ignores the signal.
func (t *terminal) suspend() error {
	t.leave()
	if err := syscall.Kill(0, syscall.SIGTSTP); err != nil {
		return err
	}
	time.Sleep(stopDelay)
	return t.enter()
}

// guarded starts a goroutine that restores the terminal if it panics, so that
// the trace can be read and the shell still works.
func (t *terminal) guarded(work func()) {
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				t.leave()
				panic(fault)
			}
		}()
		work()
	}()
}

func (t *terminal) size() (columns, lines int) {
	columns, lines, err := term.GetSize(int(t.out.Fd()))
	if err != nil || columns == 0 || lines == 0 { // a serial line has no size
		return 80, 24
	}
	return columns, lines
}

// draw writes the lines that have changed.
func (t *terminal) draw(frame []string) error {
	var out []byte
	for i, line := range frame {
		if i >= len(t.shown) || line != t.shown[i] {
			out = fmt.Appendf(out, "\x1b[%dH\x1b[2K%s%s", i+1, line, reset)
		}
	}
	t.shown = frame
	if len(out) == 0 {
		return nil
	}
	_, err := t.out.Write(out)
	return err
}
