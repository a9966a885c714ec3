// Package tail owns reading the end of a log file and following it as it
// grows, rotates, is compressed and is truncated. It never holds more than a
// block in memory, however long a line is.
package tail

import (
	"bytes"
	"errors"
	"io"
	"os"
)

const (
	blockSize = 32 << 10
	markSize  = 64
)

// A Log is a place in the file at a path. The file need not exist yet.
type Log struct {
	Source
	file   *os.File // nil until there is one
	packed bool     // file is a compressed one, which has been copied whole
	offset int64    // of the next byte to copy
	seen   int64    // the file's size at the last look
	mark   []byte   // the bytes before offset, by which a rewritten file is known
}

// Last opens the log at the start of its last lines.
func Last(source Source, lines int) (*Log, error) {
	return openAt(source, func(file *os.File, size int64) (int64, error) {
		if lines == 0 {
			return size, nil
		}
		// The final byte belongs to the last line, be it a newline or not.
		return afterNewlines(file, 0, size-1, lines)
	})
}

// From opens the log at an offset, or at its start if it is shorter.
func From(source Source, offset int64) (*Log, error) {
	return openAt(source, func(_ *os.File, size int64) (int64, error) {
		if size < offset {
			return 0, nil
		}
		return offset, nil
	})
}

func openAt(source Source, start func(file *os.File, size int64) (int64, error)) (*Log, error) {
	file, info, err := source.open(source.Path)
	log := &Log{Source: source, file: file}
	if file == nil {
		return log, err
	}
	log.seen = info.Size()
	offset, err := start(file, log.seen)
	log.moveTo(offset)
	return log, err
}

// afterNewlines returns the offset after the nth newline before end, or floor
// if there are fewer than that above it.
func afterNewlines(file io.ReaderAt, floor, end int64, n int) (int64, error) {
	block := make([]byte, max(0, min(blockSize, end-floor)))
	for end > floor {
		start := max(floor, end-blockSize)
		size, err := file.ReadAt(block[:end-start], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return floor, err
		}
		for i := size; ; {
			if i = bytes.LastIndexByte(block[:i], '\n'); i < 0 {
				break
			}
			if n--; n == 0 {
				return start + int64(i) + 1, nil
			}
		}
		end = start
	}
	return floor, nil
}

// Close lets go of the file.
func (l *Log) Close() {
	if l.file != nil {
		l.file.Close()
	}
}

// Pending reports whether the last look found bytes that are not copied yet.
func (l *Log) Pending() bool { return l.offset < l.seen }

// Drain copies the file up to its end, a partial last line included.
func (l *Log) Drain(w io.Writer) error {
	if l.file == nil || l.packed {
		return nil
	}
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	return l.copyTo(w, info.Size())
}

// Poll copies what is new. A partial line waits for the next call, so that a
// line caught while it is being written still comes out whole.
func (l *Log) Poll(w io.Writer) error {
	if l.file == nil {
		file, _, err := l.open(l.Path)
		if file == nil {
			return err
		}
		l.file = file
	}
	if err := l.followTruncation(w); err != nil {
		return err
	}
	info, err := l.followRenames(w)
	if err != nil || l.packed {
		return err
	}
	overdue := min(l.seen, info.Size()) // what the last call held back goes now, whole or not
	l.seen = info.Size()
	end, err := afterNewlines(l.file, max(l.offset, overdue), l.seen, 1)
	if err != nil {
		return err
	}
	return l.copyTo(w, end)
}

func (l *Log) copyTo(w io.Writer, end int64) error {
	if end <= l.offset {
		return nil
	}
	n, err := io.CopyN(w, io.NewSectionReader(l.file, l.offset, end-l.offset), end-l.offset)
	l.moveTo(l.offset + n)
	if errors.Is(err, io.EOF) { // truncated meanwhile, as the next poll will see
		return nil
	}
	return err
}

func (l *Log) moveTo(offset int64) {
	l.offset, l.mark = offset, make([]byte, min(offset, markSize))
	_, _ = l.file.ReadAt(l.mark, offset-int64(len(l.mark))) // a short read makes a mark that matches nothing
}
