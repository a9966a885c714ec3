package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"threepm/agent/account"
	"threepm/agent/logline"
)

const (
	// A pump that moved less than this pauses, so that short writes travel together.
	smallBatch = 32 << 10
	batchPause = time.Millisecond
	// linePatience is how long the start of a line waits for its end.
	linePatience = 500 * time.Millisecond
	// floodPipeSize is lent to a FIFO that is filling up, until it has been idle
	// for floodMemory. It is the most that Linux allows an ordinary user by default.
	floodPipeSize   = 1 << 20
	floodMemory     = 2 * time.Second
	defaultPipeSize = 64 << 10
	// maxGrown leaves most of the user's 64 MiB of pipes alone. Past that quota,
	// every new pipe of theirs would be tiny.
	maxGrown = 16
	// trialBatches of a new incarnation are appended to a file that the user
	// chose, which gives an app that also writes there the time to show it.
	trialBatches = 3
)

// A stream is one FIFO and the files that it feeds.
type stream struct {
	relay   *Relay
	name    string
	stderr  bool
	dropped atomic.Int64

	mu sync.Mutex
	pipe
	route   Route
	style   logline.Style
	sinks   []*sink
	mirror  *mirror // the one whose sinks have been taken out
	voice   *voice
	recent  recent
	trial   int         // batches left
	shrink  *time.Timer // set while the pipe is grown
	failing bool        // the last write failed, and that was logged
}

// A sink is a file, and how one stream keeps it.
type sink struct {
	Destination
	file *file
}

func (s *stream) direct(route Route, owner *account.Account) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := route.Out
	if s.stderr {
		own = route.Error
	}
	if route != s.route {
		s.drain()
	}
	var sinks []*sink
	for _, d := range files(owner, own, route.Both) {
		sinks = append(sinks, &sink{d, s.relay.acquire(d.Path)})
	}
	s.releaseSinks()
	s.route, s.sinks, s.mirror = route, sinks, nil
	s.style = logline.Style{Format: route.format, JSON: route.json, App: route.App, ID: route.ID, Stderr: s.stderr}
	if s.fd < 0 {
		if err := s.open(); err != nil {
			return fmt.Errorf("cannot make the log pipe: %w", err)
		}
	}
	// An app that writes to /dev/stdout opens the FIFO again.
	if err := syscall.Fchown(s.fd, owner.UID(), -1); err != nil {
		return fmt.Errorf("cannot give the log pipe to the app's user: %w", err)
	}
	var err error
	sinks, _ = s.targets()
	for _, to := range sinks {
		err = cmp.Or(err, to.file.probe(&to.Destination))
	}
	return err
}

// targets returns where the stream's lines go now.
func (s *stream) targets() ([]*sink, *mirror) {
	if m := s.relay.mirror.Load(); m != s.mirror && !s.route.disabled {
		s.mirror = m
		s.sinks = slices.DeleteFunc(s.sinks, func(to *sink) bool {
			replaced := m.replaces(&to.Destination, s.stderr)
			if replaced {
				s.relay.release(to.file)
			}
			return replaced
		})
	}
	return s.sinks, s.mirror
}

func (s *stream) releaseSinks() {
	for _, to := range s.sinks {
		s.relay.release(to.file)
	}
	s.sinks = nil
}

func (s *stream) open() error {
	fd, ok := s.relay.kept.Claim(s.name)
	if !ok {
		path := s.relay.fifo(s.name)
		err := syscall.Mkfifo(path, 0o600)
		if err == nil || errors.Is(err, fs.ErrExist) {
			fd, err = syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		}
		if err != nil {
			return &fs.PathError{Op: "open", Path: path, Err: err}
		}
		s.relay.kept.Keep(s.name, fd)
	}
	s.fd = fd
	// systemd clears the flag on what it hands back.
	return errors.Join(syscall.SetNonblock(fd, true), s.relay.poller.Once(fd, s.pump))
}

// openEnd opens the FIFO anew, as the app's end must block and the agent's not.
func (s *stream) openEnd() (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.voice, s.recent = &voice{}, recent{}
	if len(s.sinks) == 1 && s.sinks[0].chosen {
		s.trial = trialBatches
	}
	path := s.relay.fifo(s.name)
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("cannot open the log pipe %s: %w", path, err)
	}
	return fd, nil
}

// pump moves output until the FIFO is empty, then leaves it to the poller.
func (s *stream) pump() {
	progress := time.Now()
	for {
		stalled := time.Since(progress)
		moved, more := s.turn(stalled >= linePatience)
		switch {
		case !more:
			return
		case moved == 0:
			time.Sleep(batchPause + stalled/4)
			continue
		case moved < smallBatch:
			time.Sleep(batchPause)
		}
		progress = time.Now()
	}
}

func (s *stream) turn(partial bool) (moved int, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return 0, false
	}
	waiting := s.pending()
	if waiting == 0 {
		return 0, s.relay.poller.Once(s.fd, s.pump) != nil
	}
	if waiting >= defaultPipeSize/4 {
		s.grow()
	}
	return s.move(waiting, partial), true
}

// grow gives a busy FIFO more room, so that its batches are longer.
func (s *stream) grow() {
	switch {
	case s.shrink != nil:
		s.shrink.Reset(floodMemory)
	case s.relay.grown.Add(1) <= maxGrown && resizePipe(s.fd, floodPipeSize):
		s.shrink = time.AfterFunc(floodMemory, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.ungrow()
		})
	default:
		s.relay.grown.Add(-1)
	}
}

func (s *stream) ungrow() {
	if s.shrink != nil {
		_ = resizePipe(s.fd, defaultPipeSize) // if it is too full for that, its next turn counts it again
		s.shrink.Stop()
		s.shrink = nil
		s.relay.grown.Add(-1)
	}
}

// move is carry, with an account of what it drops.
func (s *stream) move(n int, partial bool) int {
	s.relay.moving.RLock()
	defer s.relay.moving.RUnlock()
	moved, err := s.carry(n, partial)
	if err != nil {
		s.dropped.Add(int64(moved))
		if !s.failing {
			s.relay.log.Warn("dropping output until its file can be written", "app", s.route.App, "error", err)
		}
	}
	if moved > 0 {
		s.failing = err != nil
	}
	return moved
}

func (s *stream) settle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
}

// drain moves what waits now. A member that outlived its app may write on.
func (s *stream) drain() {
	if s.fd < 0 {
		return
	}
	for n := s.pending(); n > 0; {
		moved := s.move(n, true)
		if moved == 0 {
			return
		}
		n -= moved
	}
}

func (s *stream) tail() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recent.lines()
}

func (s *stream) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.releaseSinks()
	s.ungrow()
	if s.fd < 0 {
		return nil
	}
	s.relay.poller.Forget(s.fd)
	s.relay.kept.Close(s.name)
	s.fd = -1
	return os.Remove(s.relay.fifo(s.name))
}
