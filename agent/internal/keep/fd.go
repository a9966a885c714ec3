package keep

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Dup returns a bare descriptor for a connection or listener, fit to be kept.
func Dup(conn syscall.Conn) (fd int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(own uintptr) { fd, err = DupFD(int(own)) })
	return fd, errors.Join(controlErr, err)
}

// Open returns a non-blocking file for a kept descriptor. Closing the file
// leaves the descriptor open.
func Open(fd int, name string) (*os.File, error) {
	own, err := DupFD(fd)
	if err != nil {
		return nil, err
	}
	_ = syscall.SetNonblock(own, true) // it cannot fail on an open descriptor
	return os.NewFile(uintptr(own), name), nil
}

// DupFD returns a copy of a descriptor that no child inherits by accident.
func DupFD(fd int) (int, error) {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	return copied, os.NewSyscallError("fcntl", err)
}
