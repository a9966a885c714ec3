package tail

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
)

const (
	headSize = 4 << 10
	// maxGaps is how many numbers in a row may be free while rotations are in progress.
	maxGaps = 3
)

// A segment is one file in the chain path, path.1, path.2.
type segment struct {
	file   *os.File
	info   fs.FileInfo
	packed bool // by gzip
}

func (l *Log) rotated(n int) string {
	if n == 0 {
		return l.Path
	}
	return l.Path + "." + strconv.Itoa(n)
}

// segment opens the nth file. It returns nil for one that cannot be read.
func (l *Log) segment(n int) *segment {
	if file, info, _ := l.open(l.rotated(n)); file != nil {
		return &segment{file, info, false}
	}
	if n == 0 { // the live file is never compressed
		return nil
	}
	if file, info, _ := l.open(l.rotated(n) + ".gz"); file != nil {
		return &segment{file, info, true}
	}
	return nil
}

func (s *segment) close() {
	if s != nil {
		s.file.Close()
	}
}

// text reads the lines from offset on. A damaged file ends where the damage begins.
func (s *segment) text(offset int64) io.Reader {
	if !s.packed {
		return io.NewSectionReader(s.file, offset, math.MaxInt64-offset)
	}
	text, err := gzip.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64))
	if err != nil {
		return bytes.NewReader(nil)
	}
	_, _ = io.CopyN(io.Discard, text, offset) // the next read meets the error again
	return forgiving{text}
}

// A forgiving reader ends at its first error.
type forgiving struct{ io.Reader }

func (f forgiving) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if err != nil {
		err = io.EOF
	}
	return n, err
}

// length returns the size of the text as gzip records it, modulo 4 GiB.
func (s *segment) length() uint32 {
	if !s.packed {
		return uint32(s.info.Size())
	}
	var trailer [4]byte
	_, _ = s.file.ReadAt(trailer[:], s.info.Size()-4) // a file that short holds nothing
	return binary.LittleEndian.Uint32(trailer[:])
}

func (s *segment) head() []byte {
	head, _ := io.ReadAll(io.LimitReader(s.text(0), headSize)) // what was read will do
	return head
}

// follows reports whether s was written after old. Compression keeps a file's
// time, but several files can share one tick of that clock. Within a tick, s
// follows unless it is old itself, compressed.
func (s *segment) follows(old *segment) bool {
	if order := s.info.ModTime().Compare(old.info.ModTime()); order != 0 {
		return order > 0
	}
	return s.packed == old.packed || s.length() != old.length() || !bytes.Equal(s.head(), old.head())
}

// successor opens the file that was written after old, which several rotations
// may have moved down the chain. An empty file does not count: the writer may
// not have left the old one yet.
func (l *Log) successor(old *segment) (next *segment) {
	for n, gaps := 0, 0; gaps <= maxGaps; n++ {
		found := l.segment(n)
		if found == nil {
			gaps++
			continue
		}
		gaps = 0
		if os.SameFile(found.info, old.info) || n > 0 && !found.follows(old) {
			found.close()
			break
		}
		if found.info.Size() > 0 {
			next, found = found, next // the chain runs from new to old, so this one is nearer
		}
		found.close()
	}
	return next
}

// followRenames finishes each file that has been rotated away, and describes
// the one that it ends up in.
func (l *Log) followRenames(w io.Writer) (fs.FileInfo, error) {
	for {
		// In this order, a file that is seen to be gone is described as it was left.
		current, missing := os.Stat(l.Path)
		info, err := l.file.Stat()
		if err != nil || missing == nil && os.SameFile(current, info) {
			return info, err
		}
		next := l.successor(&segment{l.file, info, l.packed})
		if next == nil {
			return info, nil
		}
		err = l.Drain(w)
		l.Close()
		*l = Log{Source: l.Source, file: next.file, packed: next.packed}
		if err == nil && next.packed {
			_, err = io.Copy(w, next.text(0))
		}
		if err != nil {
			return nil, err
		}
	}
}

// followTruncation starts over in a file that was cut short. logrotate's
// copytruncate leaves the lines not yet read in the first rotated file.
func (l *Log) followTruncation(w io.Writer) error {
	mark, from := l.mark, l.offset-int64(len(l.mark))
	continues := func(text io.Reader) bool {
		var found [markSize]byte
		n, _ := io.ReadFull(text, found[:len(mark)]) // a short read matches nothing
		return bytes.Equal(found[:n], mark)
	}
	if continues((&segment{file: l.file}).text(from)) {
		return nil
	}
	*l = Log{Source: l.Source, file: l.file}
	copied := l.segment(1)
	if copied == nil { // the lines are gone
		return nil
	}
	defer copied.close()
	if rest := copied.text(from); continues(rest) {
		_, err := io.Copy(w, rest)
		return err
	}
	return nil
}
