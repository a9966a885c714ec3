package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	tailBytes = 2048
	tailLines = 10
	// recreatePause lets logrotate make the file that it has just renamed. It
	// would move one of ours out of its way.
	recreatePause = 20 * time.Millisecond
)

// A file is a log file, which its writers take turns at. It is opened for each
// batch, so an idle app costs no descriptor, and a file that was renamed or
// removed is simply made again.
type file struct {
	path    string
	writers atomic.Int32

	mu sync.Mutex
	// midLine is the writer whose line is unfinished, if lines are being tracked.
	midLine *voice
	// end is the size that the last batch left, and 0 before the first.
	end int64
	// foreign is set once somebody else is seen to write to the file. From then
	// on it is opened to append, as a seek and a splice could overwrite their lines.
	foreign bool
	// compressed is closed when the last rotation's files are compressed.
	compressed chan struct{}
}

// A voice is one incarnation's use of one stream.
type voice struct{ _ byte } // not empty, so that each has an address of its own

// open returns the file, positioned at its end, and its size. splice refuses
// O_APPEND. The size of a device or a pipe is -1.
func (f *file) open(d *Destination, pause time.Duration) (out *os.File, size int64, err error) {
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
	if size, err = out.Seek(0, io.SeekEnd); err != nil || f.path == Discard {
		size = -1
	}
	return out, size, nil
}

// openToWrite is open for a batch, which ends with finishWrite.
func (f *file) openToWrite(d *Destination, pause time.Duration) (*os.File, int64, error) {
	out, size, err := f.open(d, pause)
	if err != nil {
		return nil, 0, err
	}
	if f.foreign = f.foreign || f.end > 0 && size > f.end; f.foreign {
		_, _ = unix.FcntlInt(out.Fd(), unix.F_SETFL, unix.O_APPEND|unix.O_NONBLOCK) // it is open
	}
	return out, size, nil
}

func (f *file) finishWrite(out *os.File) {
	f.end, _ = out.Seek(0, io.SeekCurrent) // a device has no place
	out.Close()
}

// probe makes sure that the file can be opened, and returns its size.
func (f *file) probe(d *Destination) (int64, error) {
	out, size, err := f.open(d, 0)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return 0, nil // a full disk must not stop a respawn
	} else if err != nil {
		return 0, fmt.Errorf("cannot open the log file: %w", err)
	}
	return size, out.Close()
}

// lastBytes returns up to n bytes from the end of a regular file, none from
// before since, and whether there was more.
func (f *file) lastBytes(d *Destination, since, n int64) (text []byte, cut bool) {
	_ = d.guard(func() error { // what cannot be read has no end to show
		info, err := os.Stat(f.path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == since {
			return err
		}
		if info.Size() < since { // it was emptied or rotated meanwhile
			since = 0
		}
		in, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer in.Close()
		start := max(since, info.Size()-n)
		text, err = io.ReadAll(io.NewSectionReader(in, start, info.Size()-start))
		cut = start > since
		return err
	})
	return text, cut
}

// tail returns the last lines that were written past the given size.
func (f *file) tail(d *Destination, since int64) []string {
	text, cut := f.lastBytes(d, since, tailBytes)
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if cut && len(lines) > 1 {
		lines = lines[1:] // it lacks its beginning
	}
	return lines[max(0, len(lines)-tailLines):]
}

// empty truncates the file, and removes what 3pm's own rotation kept of it.
func (f *file) empty(d *Destination) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.awaitCompression()
	f.midLine = nil
	return d.guard(func() error {
		if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() {
			return ignoreMissing(err)
		}
		if d.Rotation.MaxSize > 0 {
			removeFrom(f.path, 1)
		}
		return os.Truncate(f.path, 0)
	})
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
