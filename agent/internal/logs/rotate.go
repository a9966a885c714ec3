package logs

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"
)

const (
	gzipped = ".gz"
	// maxOverrun is how far a line that never ends may take a file past its size.
	maxOverrun = 64 << 20
)

// A Rotation says when a file is renamed to PATH.1, which becomes PATH.2, and so on.
type Rotation struct {
	MaxSize  int64 // 0 for never
	Keep     int
	Compress bool
}

// makeRoom opens the file, after rotating it if it is full and between lines.
// It returns how much more the file should take: nothing, if it is full but
// in the middle of a line.
func (f *file) makeRoom(d *Destination) (out *os.File, room int64, err error) {
	out, size, err := f.open(d, recreatePause)
	limit := d.Rotation.MaxSize
	switch {
	case err != nil || limit == 0 || size < 0:
		return out, math.MaxInt64, err
	case size < limit:
		return out, limit - size, nil
	}
	if size < limit+maxOverrun && f.endsMidLine(d) {
		return out, 0, nil
	}
	if err := f.rotate(d); err != nil {
		return out, math.MaxInt64, nil //nolint:nilerr // a long file is better than lost lines
	}
	out.Close()
	out, _, err = f.open(d, 0)
	return out, limit, err
}

// rotate renames the file, and the earlier ones up to the first free number.
// So a rotation that a kill cut short is finished by the next, and loses nothing.
func (f *file) rotate(d *Destination) error {
	f.awaitCompression()
	err := d.guard(func() error {
		if info, err := os.Lstat(f.path); err != nil || !info.Mode().IsRegular() {
			return errors.Join(err, errors.ErrUnsupported) // a link such as /dev/stdout is not ours to rename
		}
		if d.Rotation.Keep == 0 {
			return os.Remove(f.path)
		}
		free := 1
		for free < d.Rotation.Keep && rotated(f.path, free) {
			free++
		}
		if free == d.Rotation.Keep {
			removeFrom(f.path, free)
		}
		for n := free; n > 1; n-- {
			for _, suffix := range []string{"", gzipped} {
				if err := ignoreMissing(os.Rename(numbered(f.path, n-1)+suffix, numbered(f.path, n)+suffix)); err != nil {
					return err
				}
			}
		}
		return os.Rename(f.path, numbered(f.path, 1))
	})
	if err == nil && d.Rotation.Compress {
		f.compressed = make(chan struct{})
		go compressAll(*d, f.compressed)
	}
	return err
}

func (f *file) awaitCompression() {
	if f.compressed != nil {
		<-f.compressed
	}
}

func numbered(path string, n int) string { return fmt.Sprintf("%s.%d", path, n) }

func rotated(path string, n int) bool {
	_, plain := os.Lstat(numbered(path, n))
	_, packed := os.Lstat(numbered(path, n) + gzipped)
	return plain == nil || packed == nil
}

// removeFrom removes the rotated files from number n on.
func removeFrom(path string, n int) {
	for ; rotated(path, n); n++ {
		os.Remove(numbered(path, n))
		os.Remove(numbered(path, n) + gzipped)
	}
}

// compressAll compresses every rotated file that is still plain. One that
// cannot be compressed stays as it is until the next rotation.
func compressAll(d Destination, done chan<- struct{}) {
	defer close(done)
	_ = d.guard(func() error {
		for n := 1; rotated(d.Path, n); n++ {
			if err := ignoreMissing(compress(numbered(d.Path, n), d.Path+".gz.new")); err != nil {
				return err
			}
		}
		return nil
	})
}

func compress(path, draft string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	packer, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	_, err = io.Copy(packer, in)
	if err := errors.Join(err, packer.Close(), out.Sync(), out.Close()); err != nil {
		return err
	}
	// As with gzip, the time stays that of the last line. A follower orders the files by it.
	if err := os.Chtimes(draft, time.Time{}, info.ModTime()); err != nil {
		return err
	}
	if err := os.Rename(draft, path+gzipped); err != nil {
		return err
	}
	return os.Remove(path)
}
