package logs

import (
	"bytes"
	"os"
)

// carry appends up to n of the stream's waiting bytes to its file. Where lines
// matter it takes whole ones, unless partial is set or one line fills the batch.
func (s *stream) carry(n int, partial bool) (moved int, err error) {
	f := s.file
	f.mu.Lock()
	defer f.mu.Unlock()
	out, room, err := f.makeRoom(s.destination())
	if err != nil {
		return 0, err
	}
	defer f.finishWrite(out)
	byLine := f.writers.Load() > 1 || f.foreign || s.route.Journal
	if byLine || int64(n) > room {
		peekErr := peek(s.fd, n, func(waiting []byte) {
			batch := cut(waiting, room, !byLine || partial || len(waiting) < n || len(waiting) >= smallBatch)
			if n = len(batch); n > 0 && byLine {
				err = s.beginLines(out, batch)
			}
		})
		if peekErr != nil {
			return 0, peekErr
		}
	}
	if n == 0 || err != nil {
		return 0, err
	}
	return transfer(s.fd, out, n)
}

// cut returns the whole lines that start within room, and at least one. If
// there is no whole line it returns all or, without partial, nothing.
func cut(waiting []byte, room int64, partial bool) []byte {
	if from := max(0, room-1); from < int64(len(waiting)) {
		if end := bytes.IndexByte(waiting[from:], '\n'); end >= 0 {
			return waiting[:int(from)+end+1]
		}
	}
	if end := bytes.LastIndexByte(waiting, '\n'); end >= 0 || !partial {
		return waiting[:end+1]
	}
	return waiting
}

// beginLines does what must come before a batch reaches a file that is kept by line.
func (s *stream) beginLines(out *os.File, batch []byte) error {
	f := s.file
	if f.midLine != nil && f.midLine != s.voice {
		if _, err := out.WriteString("\n"); err != nil {
			return err
		}
	}
	if f.midLine = nil; batch[len(batch)-1] != '\n' {
		f.midLine = s.voice
	}
	if s.route.Journal {
		s.relay.journal.post(entries{app: s.route.App, id: s.route.ID, stderr: s.stderr, lines: string(batch)})
	}
	return nil
}
