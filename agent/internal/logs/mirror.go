package logs

import (
	"io"
	"os"
	"sync"
)

// Mirror sends every row's lines, from now on, to stdout and stderr, and no
// longer to files in the home. Only disable_logs silences a row. The writers are
// called one at a time, and an app waits for a slow one as it would for its own.
func (r *Relay) Mirror(stdout, stderr io.Writer) {
	r.mirror.Store(&mirror{stdout: stdout, stderr: stderr})
}

// A mirror is two writers that may well be one terminal or pipe.
type mirror struct {
	stdout, stderr io.Writer

	mu      sync.Mutex
	midLine *voice
	last    io.Writer
}

func (m *mirror) writer(stderr bool) io.Writer {
	if stderr {
		return m.stderr
	}
	return m.stdout
}

func (m *mirror) write(stderr bool, p passage) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.midLine != nil && m.midLine != p.voice {
		_, _ = io.WriteString(m.last, "\n") // that writer's failure is not this passage's
	}
	m.last = m.writer(stderr)
	_, err := m.last.Write(p.after(m.midLine))
	m.midLine = p.voice.unfinished(p.text)
	return err
}

// replaces reports whether a stream's lines should skip d: it is in the home, or
// is a name such as /dev/stdout for where they go anyway.
func (m *mirror) replaces(d *Destination, stderr bool) bool {
	if m == nil || !d.chosen {
		return m != nil
	}
	file, ok := m.writer(stderr).(*os.File)
	if !ok {
		return false
	}
	own, _ := file.Stat() // with either missing, they are not the same
	named, _ := os.Stat(d.Path)
	return os.SameFile(own, named)
}
