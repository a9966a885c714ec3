//go:build portable || !linux

package poll

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Poller calls functions when descriptors become readable.
type Poller struct {
	// bell interrupts poll(2), which must start over when the set changes.
	bell, ear *os.File

	mu      sync.Mutex
	waiting map[int]func()
	rung    bool
}

// New starts a poller.
func New() (*Poller, error) {
	ear, bell, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &Poller{bell: bell, ear: ear, waiting: map[int]func(){}}
	go p.run()
	return p, nil
}

// Close stops the poller.
func (p *Poller) Close() error { return p.bell.Close() }

// Once calls ready, in a goroutine of its own, the next time fd is readable.
func (p *Poller) Once(fd int, ready func()) error {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting[fd] = ready
	return p.ring()
}

// Forget must come before fd is closed. A call that was already due may still
// arrive, as may one for a descriptor that had the same number.
func (p *Poller) Forget(fd int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waiting, fd)
	_ = p.ring() // a closed poller has forgotten everything
}

func (p *Poller) ring() error {
	if p.rung {
		return nil
	}
	p.rung = true
	_, err := p.bell.Write([]byte{0})
	return err
}

func (p *Poller) run() {
	defer p.ear.Close()
	set := []unix.PollFd{{Fd: int32(p.ear.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(set, -1); err != nil {
			if !errors.Is(err, unix.EINTR) {
				time.Sleep(10 * time.Millisecond) // the kernel is short of memory
			}
			continue
		}
		if set[0].Revents != 0 {
			if _, err := p.ear.Read(make([]byte, 1)); err != nil {
				return
			}
		}
		set = p.dispatch(set)
	}
}

// dispatch starts every call that is due, and returns the set to wait on next.
func (p *Poller) dispatch(set []unix.PollFd) []unix.PollFd {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rung = p.rung && set[0].Revents == 0
	for _, polled := range set[1:] {
		if ready := p.waiting[int(polled.Fd)]; ready != nil && polled.Revents != 0 {
			delete(p.waiting, int(polled.Fd))
			go ready()
		}
	}
	set = set[:1]
	for fd := range p.waiting {
		set = append(set, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return set
}
