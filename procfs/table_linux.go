//go:build !portable

package procfs

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// PIDs lists every process.
func PIDs() ([]int, error) {
	pids, err := numbersIn("/proc")
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	return pids, nil
}

// numbersIn returns the entries of a directory whose names are numbers.
func numbersIn(path string) ([]int, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	numbers := make([]int, 0, len(names))
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

func (id Identity) signal(sig syscall.Signal) error {
	// A pidfd pins one process. Verifying after the open proves that it pins
	// the right one.
	pidfd, openErr := unix.PidfdOpen(id.PID, 0)
	if openErr == nil {
		defer unix.Close(pidfd)
	}
	if err := id.verify(); err != nil {
		return err
	}
	if errors.Is(openErr, unix.ESRCH) {
		return openErr
	}
	if openErr != nil {
		// Before Linux 5.3, under a seccomp filter or out of descriptors. To be
		// wrong now, every pid would have to be used up since the line above.
		return unix.Kill(id.PID, sig)
	}
	return unix.PidfdSendSignal(pidfd, sig, nil, 0)
}
