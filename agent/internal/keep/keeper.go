package keep

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// LinkVariable names the descriptor on which a detached agent reaches its parent.
	LinkVariable = "THREEPM_KEEPER_FD"
	// sendTimeout bounds the wait for a keeper that has stopped reading.
	sendTimeout = 5 * time.Second
)

// A Keeper is a line to whoever keeps descriptors. A nil Keeper takes every
// message and keeps nothing.
type Keeper struct {
	fd int
	// to is systemd's address, or nil on a connected socket. It is looked up at
	// each message, as a connection would not survive daemon-reexec.
	to syscall.Sockaddr
}

// FindKeeper returns the keeper that the environment names, or nil.
func FindKeeper() (*Keeper, error) {
	if fd, err := strconv.Atoi(os.Getenv(LinkVariable)); err == nil {
		syscall.CloseOnExec(fd)
		return NewKeeper(fd), nil
	}
	address := os.Getenv("NOTIFY_SOCKET")
	if address == "" {
		return nil, nil
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot reach systemd: %w", err)
	}
	syscall.CloseOnExec(fd)
	keeper := NewKeeper(fd)
	keeper.to = &syscall.SockaddrUnix{Name: address}
	return keeper, nil
}

// NewKeeper returns the keeper at the other end of a blocking datagram socket.
func NewKeeper(fd int) *Keeper {
	timeout := syscall.NsecToTimeval(sendTimeout.Nanoseconds())
	_ = syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &timeout) // a bad descriptor shows at the first send
	return &Keeper{fd: fd}
}

// Link returns the descriptor that [LinkVariable] names, if it names one.
func (k *Keeper) Link() (fd int, ok bool) {
	if k == nil || k.to != nil {
		return 0, false
	}
	return k.fd, true
}

// Notify sends sd_notify assignments, such as READY=1.
func (k *Keeper) Notify(state string) error { return k.send(state, nil) }

// Store has the keeper hold a copy of fd.
func (k *Keeper) Store(name string, fd int) error {
	// Without FDPOLL=0 systemd drops a descriptor at hang-up, just when it matters.
	return k.send("FDSTORE=1\nFDPOLL=0\nFDNAME="+name, syscall.UnixRights(fd))
}

// Remove has the keeper close its copy.
func (k *Keeper) Remove(name string) error { return k.send("FDSTOREREMOVE=1\nFDNAME="+name, nil) }

func (k *Keeper) send(state string, rights []byte) error {
	if k == nil {
		return nil
	}
	for start := time.Now(); ; {
		switch err := syscall.Sendmsg(k.fd, []byte(state), rights, k.to, 0); {
		case err == syscall.EINTR:
		case err == syscall.ENOBUFS && time.Since(start) < sendTimeout:
			time.Sleep(time.Millisecond) // macOS does not wait for room for a datagram
		default:
			return os.NewSyscallError("sendmsg", err)
		}
	}
}

// Receive is the keeper's side. It applies messages to the set until one that
// is about something else comes, and returns that.
func (s Set) Receive(conn *net.UnixConn) (state string, err error) {
	text, control := make([]byte, 4096), make([]byte, syscall.CmsgSpace(4))
	for {
		n, controlLen, _, _, err := conn.ReadMsgUnix(text, control)
		if err != nil || n == 0 {
			return "", cmp.Or(err, io.EOF)
		}
		_, name, named := strings.Cut(string(text[:n]), "\nFDNAME=")
		if !named {
			return string(text[:n]), nil
		}
		if old, ok := s[name]; ok {
			syscall.Close(old)
			delete(s, name)
		}
		if fd, ok := FirstRight(control[:controlLen]); ok {
			s[name] = fd
		}
	}
}

// FirstRight returns the descriptor in a message's control data, if any.
func FirstRight(control []byte) (fd int, ok bool) {
	messages, err := syscall.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return 0, false
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return 0, false
	}
	return fds[0], true
}
