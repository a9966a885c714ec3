package logs

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"time"

	"threepm/agent/logline"
)

// maxBatch is the most that is looked at in one go, and so the longest line that
// is sure to stay in one piece where lines are decorated or share a file.
const maxBatch = 256 << 10

// errAppendOnly sends a batch the slower way.
var errAppendOnly = errors.New("the file can only be appended to")

// carry takes up to n of the stream's waiting bytes to where they go, and
// returns how many left the pipe. Where lines matter it takes whole ones, unless
// partial is set or one line fills the batch. With an error, those bytes were
// lost to at least one destination: the app must never wait for a full disk.
func (s *stream) carry(n int, partial bool) (moved int, err error) {
	sinks, console := s.targets()
	switch plain := s.style.Plain() && console == nil; {
	case len(sinks) == 0 && console == nil && !s.stderr && !s.route.Journal:
		return s.discard(n), nil
	case len(sinks) == 1 && plain && s.trial == 0 && !sinks[0].file.appendOnly.Load():
		moved, err = s.splice(sinks[0], n, partial)
		if err == nil {
			return moved, nil
		}
		// Appending may yet work. If not, it drops the batch and says why.
	}
	peekErr := s.peek(n, func(waiting []byte) {
		batch := s.wholeLines(waiting, math.MaxInt64, partial || len(waiting) < n)
		if s.style.JSON {
			if whole := logline.WholeCharacters(batch); len(whole) > 0 {
				batch = whole
			}
		}
		moved, err = len(batch), s.spread(batch, sinks, console)
		s.note(batch)
	})
	if peekErr != nil {
		moved, err = n, peekErr
	}
	if moved > 0 && s.trial > 0 {
		s.trial--
	}
	// Only now, so that a kill can repeat the batch but not lose it.
	return s.discard(moved), err
}

// splice moves plain output to its one file, in a step that no kill can split.
func (s *stream) splice(to *sink, n int, partial bool) (moved int, err error) {
	f := to.file
	f.mu.Lock()
	defer f.mu.Unlock()
	out, room, err := f.makeRoom(&to.Destination)
	if err != nil {
		return 0, err
	}
	defer f.finishWrite(out)
	if f.appendOnly.Load() {
		return 0, errAppendOnly
	}
	byLine := f.writers.Load() > 1 || f.midLine != nil || s.route.Journal
	if !byLine && int64(n) <= room && !s.stderr {
		return s.transfer(out, n)
	}
	peekErr := s.peek(n, func(waiting []byte) {
		batch := s.wholeLines(waiting, room, !byLine || partial || len(waiting) < n)
		if len(batch) == 0 {
			return
		}
		if err = f.beginLine(out, s.voice); err != nil {
			return
		}
		if moved, err = s.transfer(out, len(batch)); moved > 0 {
			if f.midLine = nil; byLine {
				f.midLine = s.voice.unfinished(batch[:moved])
			}
			s.note(batch[:moved])
		}
	})
	return moved, cmp.Or(peekErr, err)
}

// wholeLines is cut, but gives up on a line whose end would not fit in the pipe.
func (s *stream) wholeLines(waiting []byte, room int64, partial bool) []byte {
	batch := cut(waiting, room, partial)
	// Writes of awkward sizes can fill a pipe that is under half full.
	if len(batch) == 0 && len(waiting) >= pipeSize(s.fd)/4 {
		return waiting
	}
	return batch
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

// spread decorates a batch and appends it everywhere, whichever of them fail.
func (s *stream) spread(batch []byte, sinks []*sink, console *mirror) (err error) {
	buffer := borrow(0)
	defer giveBack(buffer)
	var frame [2][256]byte
	now := time.Now()
	opening, closing := s.style.AppendOpening(frame[0][:0], now), s.style.AppendClosing(frame[1][:0], now)
	for len(batch) > 0 {
		p := passage{voice: s.voice, opening: len(opening), decorated: !s.style.Plain()}
		if p.decorated {
			*buffer, batch = decorate((*buffer)[:0], batch, &s.style, opening, closing)
			p.text = *buffer
		} else {
			p.text, batch = batch, nil
		}
		for _, to := range sinks {
			err = cmp.Or(err, to.file.append(&to.Destination, p))
		}
		if console != nil {
			err = cmp.Or(err, console.write(s.stderr, p))
		}
	}
	return err
}

// decorate appends about maxBatch of decorated lines, and returns the rest of the batch.
func decorate(dst, batch []byte, style *logline.Style, opening, closing []byte) (text, rest []byte) {
	for len(batch) > 0 && len(dst) < maxBatch {
		line, whole := batch, false
		if end := bytes.IndexByte(batch, '\n'); end >= 0 {
			line, batch, whole = batch[:end], batch[end+1:], true
		} else {
			batch = nil
		}
		dst = style.AppendText(append(dst, opening...), line)
		if whole || style.JSON { // an object is never left open
			dst = append(dst, closing...)
		}
	}
	return dst, batch
}

// note shows a batch to those who want it undecorated.
func (s *stream) note(batch []byte) {
	if s.stderr {
		s.recent.add(batch)
	}
	if hasJournal && s.route.Journal && len(batch) > 0 {
		s.relay.journal.post(entries{app: s.route.App, id: s.route.ID, stderr: s.stderr, lines: string(batch)})
	}
}

// A voice is one incarnation's use of one stream.
type voice struct{ _ byte } // not empty, so that each has an address of its own

// unfinished returns v if its text stops in the middle of a line.
func (v *voice) unfinished(text []byte) *voice {
	if text[len(text)-1] == '\n' {
		return nil
	}
	return v
}

// A passage is lines that are ready to be written. The last may be partial.
type passage struct {
	text      []byte
	voice     *voice
	decorated bool
	opening   int // the length of the first line's stamp
}

// after returns the text to write where midLine's line is unfinished. A line
// that goes on has its stamp already.
func (p passage) after(midLine *voice) []byte {
	if midLine == p.voice {
		return p.text[p.opening:]
	}
	return p.text
}
