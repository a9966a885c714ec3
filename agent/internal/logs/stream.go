package logs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// A pump that moved less than this pauses, so that short writes travel together.
	smallBatch = 32 << 10
	batchPause = time.Millisecond
	// linePatience is how long the start of a line waits for its end.
	linePatience = 500 * time.Millisecond
	// floodPipeSize is given to a FIFO that was found full. It is the most that
	// Linux allows an ordinary user by default.
	floodPipeSize   = 1 << 20
	defaultPipeSize = 64 << 10
)

// A stream is one FIFO and the file that it feeds.
type stream struct {
	relay   *Relay
	name    string
	stderr  bool
	dropped atomic.Int64

	mu      sync.Mutex
	fd      int // the agent's end; -1 before the first route and after close
	file    *file
	route   Route
	voice   *voice
	mark    int64 // the file's size when it was last directed here
	grown   bool
	failing bool // the last write failed, and that was logged
}

func (s *stream) destination() *Destination { return s.route.destination(s.stderr) }

func (s *stream) direct(route Route) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := route.destination(s.stderr)
	if s.file == nil || s.file.path != d.Path {
		s.drain()
		s.relay.release(s.file)
		s.file = s.relay.acquire(d.Path)
	}
	if s.fd < 0 {
		if err := s.open(); err != nil {
			return fmt.Errorf("cannot make the log pipe: %w", err)
		}
	}
	if d.owner != nil || s.destination().owner != nil {
		// An app that writes to /dev/stdout opens the FIFO again.
		if err := syscall.Fchown(s.fd, d.owner.UID(), -1); err != nil {
			return fmt.Errorf("cannot give the log pipe to the app's user: %w", err)
		}
	}
	s.route, s.voice = route, &voice{}
	var err error
	s.mark, err = s.file.probe(d)
	return err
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
	waiting := pending(s.fd)
	if waiting == 0 {
		return 0, s.relay.poller.Once(s.fd, s.pump) != nil
	}
	if waiting >= smallBatch && !s.grown {
		s.grown = true
		resizePipe(s.fd, floodPipeSize)
	}
	return s.move(waiting, partial), true
}

// move carries up to n waiting bytes to the file, and drops them if it cannot:
// the app must never wait for a full disk.
func (s *stream) move(n int, partial bool) int {
	s.relay.moving.RLock()
	defer s.relay.moving.RUnlock()
	moved, err := s.carry(n, partial)
	if err != nil {
		lost := discard(s.fd, n-moved)
		s.dropped.Add(int64(lost))
		moved += lost
		if !s.failing {
			s.relay.log.Warn("dropping output until its file can be written", "error", err)
		}
	}
	s.failing = err != nil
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
	for n := pending(s.fd); n > 0; {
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
	if s.file == nil {
		return nil
	}
	return s.file.tail(s.destination(), s.mark)
}

func (s *stream) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	s.relay.release(s.file)
	s.file = nil
	if s.fd < 0 {
		return nil
	}
	s.relay.poller.Forget(s.fd)
	s.relay.kept.Close(s.name)
	s.fd = -1
	return os.Remove(s.relay.fifo(s.name))
}

func closeFD(fd int) { _ = syscall.Close(fd) }
