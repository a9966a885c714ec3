//go:build portable || !linux

package spawn

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"threepm/policy"
	"threepm/procfs"
)

const (
	sharedDir  = "/var/run/3pm"
	notifyName = "notify"
)

// ownProgram is this program's file, which an upgrade may have replaced.
func ownProgram() string {
	program, _ := os.Executable() // the agent does not start without it
	return program
}

// BecomeSubreaper does nothing: orphans go to init, which reaps them.
func BecomeSubreaper() error { return nil }

// Socketpair returns connected Unix sockets that no child inherits by accident.
func Socketpair(kind int) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, os.NewSyscallError("socketpair", err)
}

// silentInput returns a pipe that never ends, as its reader is also its writer.
func silentInput() (int, error) {
	path := "/tmp/3pm-" + rand.Text() // the agent may outlive its TMPDIR
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return 0, err
	}
	defer os.Remove(path)
	return syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
}

// notifySocket binds a socket for sd_notify, in a folder that only this user can
// enter. The home or TMPDIR may be too long for an address.
func notifySocket(procfs.Marker) (fd int, address string, err error) {
	dir, err := os.MkdirTemp("/tmp", "3pm-")
	if err != nil {
		return 0, "", err
	}
	address = filepath.Join(dir, notifyName)
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if fd, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0); err == nil {
		syscall.CloseOnExec(fd)
		if err = syscall.Bind(fd, &syscall.SockaddrUnix{Name: address}); err != nil {
			syscall.Close(fd)
		}
	}
	if err != nil {
		os.Remove(dir)
	}
	return fd, address, err
}

// unbind removes what [notifySocket] made, if it made fd.
func unbind(fd int) {
	name, _ := syscall.Getsockname(fd) // without a name there is no file
	if address, ok := name.(*syscall.SockaddrUnix); ok && filepath.Base(address.Name) == notifyName {
		os.Remove(address.Name)
		os.Remove(filepath.Dir(address.Name))
	}
}

// receiveFrom reads a notification. The socket's folder has vetted its sender.
func receiveFrom(_, fd int, text []byte) (int, error) { return syscall.Read(fd, text) }

func openPidfd(int) (int, error) { return 0, errors.ErrUnsupported }

func pidfdExit(int) policy.Exit { return policy.Exit{Unknown: true} }

func isChild(pid int) bool {
	stat, err := new(procfs.Reader).Stat(pid)
	return err == nil && stat.PPID == os.Getpid()
}

// firstOpenPort is the lowest port that any user may bind.
func firstOpenPort() int { return 1024 }
