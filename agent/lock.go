package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"threepm/agent/home"
)

// ErrServed means that another agent serves the home.
var ErrServed = errors.New("another agent is running")

// lockPatience covers an agent that is starting, or has closed its socket and is about to exit.
const lockPatience = 30 * time.Second

// lock takes the home's lock for the life of the process.
//
// A child that is forked and has not reached exec holds the lock too. So once
// this returns, every child of the last agent shows its marker.
func lock(dir home.Dir, ownSocket bool) (int, error) {
	fd, err := syscall.Open(dir.Lock(), syscall.O_RDWR|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: dir.Lock(), Err: err}
	}
	for start := time.Now(); time.Since(start) < lockPatience; time.Sleep(2 * time.Millisecond) {
		if err = syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB); err != syscall.EWOULDBLOCK {
			return fd, os.NewSyscallError("flock", err)
		}
		if !ownSocket && served(dir) {
			break
		}
	}
	syscall.Close(fd)
	return 0, fmt.Errorf("%w in %s", ErrServed, dir)
}

func served(dir home.Dir) bool {
	conn, err := dir.Dial(context.Background())
	if err == nil {
		conn.Close()
	}
	return err == nil
}
