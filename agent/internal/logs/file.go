package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// recreatePause lets logrotate make the file that it has just renamed. It
	// would move one of ours out of its way.
	recreatePause = 20 * time.Millisecond
	// readerPatience is how long a batch waits for the reader of a pipe or a
	// terminal. After that none waits until the reader has caught up.
	readerPatience = 250 * time.Millisecond
)

// A file is a log file, which its writers take turns at. It is opened for each
// batch, so an idle app costs no descriptor, and a file that was renamed or
// removed is simply made again.
type file struct {
	path    string
	writers atomic.Int32
	// appendOnly is set for a pipe, and once somebody else is seen to write to
	// the file: a seek and a splice could overwrite their lines.
	appendOnly atomic.Bool

	mu sync.Mutex
	// held is a pipe or a terminal. It stays open, or its reader would see its end.
	held *os.File
	// midLine is the writer whose line is unfinished, if lines are being tracked.
	midLine *voice
	// end is the size at the last look, if there was one.
	end    int64
	looked bool
	// written says that this agent has appended to the file, and failed that the
	// last try did not work.
	written, failed bool
	// compressed is closed when the last rotation's files are compressed.
	compressed chan struct{}
}

// open returns the file, positioned at its end, and its size. splice refuses
// O_APPEND. The size of a pipe or a terminal is -1.
func (f *file) open(d *Destination, pause time.Duration) (out *os.File, size int64, err error) {
	if f.held != nil {
		return f.held, -1, nil
	}
	const flags = os.O_WRONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY
	err = d.guard(func() (err error) {
		if out, err = os.OpenFile(f.path, flags, 0); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		time.Sleep(pause)
		if out, err = os.OpenFile(f.path, flags|os.O_CREATE, 0o640); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
			return &fs.PathError{Op: "open", Path: f.path, Err: errors.Unwrap(err)}
		}
		out, err = os.OpenFile(f.path, flags|os.O_CREATE, 0o640)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	if size, err = out.Seek(0, io.SeekEnd); err != nil {
		f.held, size = out, -1
	}
	if size < 0 || f.looked && size > f.end {
		f.appendOnly.Store(true)
	}
	f.end, f.looked = size, true
	return out, size, nil
}

// finishWrite follows every open.
func (f *file) finishWrite(out *os.File) {
	if out != f.held {
		f.end, _ = out.Seek(0, io.SeekCurrent) // open could seek
		out.Close()
	}
}

// letGo closes a pipe or a terminal.
func (f *file) letGo() {
	if f.held != nil {
		f.held.Close()
		f.held = nil
	}
}

// probe makes sure that the file can be opened.
func (f *file) probe(d *Destination) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	out, _, err := f.open(d, 0)
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return nil // a full disk must not stop a respawn
	case errors.Is(err, syscall.ENXIO) && isFIFO(f.path):
		return nil // nor must a FIFO whose reader is away
	case err != nil:
		return fmt.Errorf("cannot open the log file: %w", err)
	}
	f.finishWrite(out)
	return nil
}

func isFIFO(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// beginLine ends the unfinished line of another writer.
func (f *file) beginLine(out *os.File, v *voice) error {
	if f.midLine == nil || f.midLine == v {
		return nil
	}
	return f.write(out, []byte("\n"), nil)
}

// append writes a passage, and rotates the file between its lines.
func (f *file) append(d *Destination, p passage) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.written && p.decorated && f.endsMidLine(d) {
		f.midLine = &voice{} // an earlier agent's
	}
	f.written = true
	for text := p.after(f.midLine); len(text) > 0 && err == nil; {
		text, err = f.appendSome(d, text, p.voice)
	}
	f.failed = err != nil
	if errors.Is(err, syscall.EPIPE) { // the next reader may make the FIFO anew
		f.letGo()
		f.midLine = nil
	}
	return err
}

func (f *file) appendSome(d *Destination, text []byte, v *voice) (rest []byte, err error) {
	out, room, err := f.makeRoom(d)
	if err != nil {
		return nil, err
	}
	defer f.finishWrite(out)
	if out != f.held {
		_, _ = unix.FcntlInt(out.Fd(), unix.F_SETFL, unix.O_APPEND|unix.O_NONBLOCK) // it is open
	}
	if err := f.beginLine(out, v); err != nil {
		return nil, err
	}
	lines := cut(text, room, true)
	if err = f.write(out, lines, v); err != nil && f.endsMidLine(d) {
		f.midLine = &voice{} // what comes after the gap starts a line
	}
	return text[len(lines):], err
}

// write writes v's text, and keeps track of whose line is unfinished.
func (f *file) write(out *os.File, text []byte, v *voice) error {
	n := 0
	if out == f.held {
		// A deadline is checked before the write, so a short one needs a try of its own.
		n, _ = syscall.Write(int(out.Fd()), text) // an error that lasts is met again below
		n = max(0, n)
		patience := readerPatience
		if f.failed {
			patience = 100 * time.Microsecond
		}
		_ = out.SetWriteDeadline(time.Now().Add(patience)) // what has no deadlines does not wait
	}
	var err error
	if n < len(text) {
		var more int
		more, err = out.Write(text[n:])
		n += more
	}
	if err != nil {
		v = &voice{} // the rest of the line is lost
	}
	if n > 0 {
		f.midLine = v.unfinished(text[:n])
	}
	return err
}

// endsMidLine reports whether the file is regular, and its last byte no newline.
func (f *file) endsMidLine(d *Destination) bool {
	last := []byte("\n")
	_ = d.guard(func() error { // what cannot be read has no line to finish
		info, err := os.Stat(f.path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			return err
		}
		in, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer in.Close()
		_, err = in.ReadAt(last, info.Size()-1)
		return err
	})
	return last[0] != '\n'
}

// empty truncates the file, and removes what 3pm's own rotation kept of it.
func (f *file) empty(d *Destination) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.awaitCompression()
	return d.guard(func() error {
		if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() {
			return ignoreMissing(err)
		}
		if d.Rotation.MaxSize > 0 {
			removeFrom(f.path, 1)
		}
		f.midLine = nil
		return os.Truncate(f.path, 0)
	})
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
