package logs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	tailBytes = 2048
	tailLines = 10
)

// A file is a log file. It is opened for each batch, so an idle app costs no
// descriptor and a file that was renamed or removed is made again.
type file struct {
	path    string
	writers atomic.Int32

	mu sync.Mutex
	// midLine is the stream whose line is unfinished in a shared file.
	midLine *stream
}

func (f *file) open() (*os.File, error) {
	// No O_APPEND, which splice refuses. Never wait for a pipe's reader.
	const flags = os.O_WRONLY | os.O_CREATE | syscall.O_NONBLOCK | syscall.O_NOCTTY
	out, err := os.OpenFile(f.path, flags, 0o640)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(f.path), 0o755) == nil {
		return os.OpenFile(f.path, flags, 0o640)
	}
	return out, err
}

// probe makes sure that the file can be opened, and returns its size.
func (f *file) probe() (int64, error) {
	out, err := f.open()
	if err != nil {
		return 0, err
	}
	defer out.Close()
	size, _ := out.Seek(0, io.SeekEnd) // a device has none
	return size, nil
}

// receive appends up to n of a stream's waiting bytes. A shared file takes
// whole lines, unless partial is set or one line fills the batch.
func (f *file) receive(from *stream, n int, partial bool) (moved int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var unfinished *stream
	if f.writers.Load() > 1 {
		err := peek(from.fd, n, func(batch []byte) {
			n = bytes.LastIndexByte(batch, '\n') + 1
			if n == 0 && (partial || len(batch) >= smallBatch) {
				n, unfinished = len(batch), from
			}
		})
		if err != nil || n == 0 {
			return 0, err
		}
	}
	out, err := f.open()
	if err != nil {
		return 0, err
	}
	defer out.Close()
	_, _ = out.Seek(0, io.SeekEnd) // a device has none
	if f.midLine != nil && f.midLine != from {
		if _, err := out.WriteString("\n"); err != nil {
			return 0, err
		}
	}
	f.midLine = unfinished
	return transfer(from.fd, out, n)
}

// tail returns the last lines that were written past the given size.
func (f *file) tail(since int64) []string {
	info, err := os.Stat(f.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == since {
		return nil
	}
	if info.Size() < since { // it was emptied meanwhile
		since = 0
	}
	in, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer in.Close()
	start := max(since, info.Size()-tailBytes)
	text, _ := io.ReadAll(io.NewSectionReader(in, start, info.Size()-start)) // what was read will do
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if start > since && len(lines) > 1 {
		lines = lines[1:] // it lacks its beginning
	}
	return lines[max(0, len(lines)-tailLines):]
}
