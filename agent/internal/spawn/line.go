package spawn

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"threepm/agent/internal/keep"
)

// A line is the agent's end of a socket on which an app speaks. Its methods
// take a nil line for one that the app does not have.
type line struct {
	fd   int
	file *os.File // a handle for reading and writing, once it is open
}

func claimLine(kept *keep.Store, name string) *line {
	if fd, ok := kept.Claim(name); ok {
		return &line{fd: fd}
	}
	return nil
}

func (l *line) keep(kept *keep.Store, name string) {
	if l != nil {
		kept.Keep(name, l.fd)
	}
}

// discard closes a line whose app never started.
func (l *line) discard() {
	if l != nil {
		unbind(l.fd)
		syscall.Close(l.fd)
	}
}

// unbind removes the line's address, if that is a file.
func (l *line) unbind() {
	if l != nil {
		unbind(l.fd)
	}
}

func (l *line) close(kept *keep.Store, name string) {
	if l != nil {
		l.file.Close()
		kept.Close(name)
	}
}

// open returns a reader of the line. From taking bytes until it is next asked
// for more, the reader shares gate: so whoever holds gate knows that all which
// has left the socket has been dealt with.
func (l *line) open(gate *sync.RWMutex, read func(fd int, into []byte) (int, error)) (io.Reader, error) {
	var err error
	if l.file, err = keep.Open(l.fd, "line"); err != nil {
		return nil, err
	}
	raw, err := l.file.SyscallConn()
	return &gatedReader{raw: raw, gate: gate, read: read}, err
}

type gatedReader struct {
	raw     syscall.RawConn
	gate    *sync.RWMutex
	read    func(fd int, into []byte) (int, error)
	sharing bool
}

func (r *gatedReader) Read(into []byte) (n int, err error) {
	if r.sharing {
		r.gate.RUnlock()
	}
	r.sharing = false
	if closed := r.raw.Read(func(fd uintptr) bool {
		r.gate.RLock()
		n, err = r.read(int(fd), into)
		if r.sharing = err == nil; !r.sharing {
			r.gate.RUnlock()
		}
		return !errors.Is(err, syscall.EAGAIN)
	}); closed != nil || err != nil {
		return 0, io.EOF
	}
	return n, nil
}

// send writes a short message without waiting, with a descriptor if rights has one.
func (l *line) send(text string, rights []byte) (sent bool) {
	if l == nil || l.file == nil {
		return false
	}
	if raw, err := l.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed line sends nothing
			sent = syscall.Sendmsg(int(fd), []byte(text+"\n"), rights, nil, 0) == nil
		})
	}
	return sent
}
