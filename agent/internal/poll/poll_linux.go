//go:build !portable

package poll

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A Poller calls functions when descriptors become readable.
type Poller struct {
	epoll *os.File
	fd    int

	mu      sync.Mutex
	waiting map[int]func()
}

// New starts a poller.
func New() (*Poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// Non-blocking, it joins the runtime's own poller and needs no thread.
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	p := &Poller{epoll: os.NewFile(uintptr(fd), "epoll"), fd: fd, waiting: map[int]func(){}}
	raw, err := p.epoll.SyscallConn()
	if err != nil {
		return nil, err
	}
	go raw.Read(p.dispatch) //nolint:errcheck // it ends only at Close
	return p, nil
}

// Close stops the poller.
func (p *Poller) Close() error { return p.epoll.Close() }

// Once calls ready, in a goroutine of its own, the next time fd is readable.
func (p *Poller) Once(fd int, ready func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	operation := unix.EPOLL_CTL_ADD
	if _, known := p.waiting[fd]; known {
		operation = unix.EPOLL_CTL_MOD
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(fd)}
	if err := unix.EpollCtl(p.fd, operation, fd, &event); err != nil {
		return os.NewSyscallError("epoll_ctl", err)
	}
	p.waiting[fd] = ready
	return nil
}

// Forget must come before fd is closed. A call that was already due may still
// arrive, as may one for a descriptor that had the same number.
func (p *Poller) Forget(fd int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, fd, nil) // it need not be there
	delete(p.waiting, fd)
}

// dispatch starts every call that is due, and asks to be called again.
func (p *Poller) dispatch(uintptr) (done bool) {
	var events [64]unix.EpollEvent
	for {
		n, err := unix.EpollWait(p.fd, events[:], 0)
		if err == unix.EINTR {
			continue
		}
		p.mu.Lock()
		for _, event := range events[:max(n, 0)] {
			if ready := p.waiting[int(event.Fd)]; ready != nil {
				go ready()
			}
		}
		p.mu.Unlock()
		if n < len(events) {
			return false
		}
	}
}
