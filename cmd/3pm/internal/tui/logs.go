package tui

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"threepm/cmd/3pm/internal/tail"
)

// More than a screen shows, and all that a flood can make the dashboard hold.
const (
	keptLines = 200
	keptBytes = 2 << 10 // of a line
)

// floodBytes is the most that one poll reads of a file. An app can write faster
// than its lines can be taken apart, and the list must stay current.
const floodBytes = 256 << 10

var errFlood = errors.New("too much to read")

// A logLine is as the app wrote it: it is escaped only if it is drawn.
type logLine struct {
	text   string
	stderr bool
}

// logs are the last lines of one row's two streams.
type logs struct {
	paths   [2]string
	streams []*stream
	lines   []logLine
	open    *stream // the one whose line is last, and unfinished
	grew    bool
}

type stream struct {
	logs   *logs
	file   *tail.Log
	stderr bool
	failed bool // and has said so
	taken  int  // bytes, in this read
}

// follow turns to a pair of files, unless they are followed already.
func (l *logs) follow(out, errs tail.Source) {
	paths := [2]string{out.Path, errs.Path}
	if paths == l.paths {
		return
	}
	l.close()
	*l = logs{paths: paths}
	// Past lines have no times, so the file that was written last goes last.
	sources := []tail.Source{out, errs}
	if out.Path == errs.Path {
		sources = sources[:1]
	} else if writtenAt(errs).Before(writtenAt(out)) {
		slices.Reverse(sources)
	}
	for _, source := range sources {
		file, err := tail.Last(source, keptLines)
		s := &stream{logs: l, file: file, stderr: source.Path != out.Path}
		l.streams = append(l.streams, s)
		if err == nil {
			err = s.read(file.Drain)
		}
		s.note(err)
	}
}

func writtenAt(source tail.Source) time.Time {
	if info, err := os.Stat(source.Path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// poll reads what is new, and reports whether there was any.
func (l *logs) poll() bool {
	l.grew = false
	for _, s := range l.streams {
		s.note(s.read(s.file.Poll))
	}
	return l.grew
}

func (l *logs) close() {
	for _, s := range l.streams {
		s.file.Close()
	}
}

func (l *logs) add(line logLine) {
	l.lines = append(l.lines[max(0, len(l.lines)-keptLines+1):], line)
	l.open, l.grew = nil, true
}

// read takes what copyTo gives or, if that is a flood, only the file's end.
func (s *stream) read(copyTo func(io.Writer) error) error {
	s.taken = 0
	if err := copyTo(s); !errors.Is(err, errFlood) {
		return err
	}
	var size int64
	if info, err := os.Stat(s.file.Path); err == nil { // else it is being rotated
		size = info.Size()
	}
	s.file.Close()
	var err error
	if s.file, err = tail.From(s.file.Source, max(0, size-floodBytes/2)); err != nil {
		return err
	}
	s.taken = 0
	s.logs.add(logLine{"3pm: output was skipped here; 3pm logs has it all", true})
	if err := s.file.Drain(s); !errors.Is(err, errFlood) {
		return err
	}
	return nil
}

// note shows an error among the lines, once for each run of failures.
func (s *stream) note(err error) {
	if err != nil && !s.failed {
		s.logs.add(logLine{"3pm: cannot read the log: " + err.Error(), true})
	}
	s.failed = err != nil
}

func (s *stream) Write(data []byte) (int, error) {
	if s.taken > floodBytes {
		return 0, errFlood
	}
	s.taken += len(data)
	l := s.logs
	for line := range bytes.Lines(data) {
		if l.open != s {
			l.add(logLine{stderr: s.stderr})
		}
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		last := &l.lines[len(l.lines)-1]
		last.text += string(text[:min(len(text), keptBytes-len(last.text))])
		l.open, l.grew = s, true
		if whole {
			l.open = nil
		}
	}
	return len(data), nil
}
