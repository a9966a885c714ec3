package tui

import (
	"bytes"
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
		if l.streams = append(l.streams, s); err == nil {
			err = file.Drain(s)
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
		s.note(s.file.Poll(s))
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

func (s *stream) note(err error) {
	if err != nil && !s.failed {
		s.logs.add(logLine{"3pm: cannot read the log: " + err.Error(), true})
	}
	s.failed = err != nil
}

func (s *stream) Write(data []byte) (int, error) {
	l := s.logs
	for line := range bytes.Lines(data) {
		if l.open != s {
			l.add(logLine{stderr: s.stderr})
		}
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		last := &l.lines[len(l.lines)-1]
		last.text += string(text[:min(len(text), keptBytes-len(last.text))])
		if l.open, l.grew = s, true; whole {
			l.open = nil
		}
	}
	return len(data), nil
}
