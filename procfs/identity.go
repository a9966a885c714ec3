// Package procfs reads the process table: who a process is, what it weighs
// and which incarnation its environment names.
package procfs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// ErrGone reports that a process no longer exists. It is [os.ErrProcessDone].
var ErrGone = os.ErrProcessDone

// Identity names one process for the length of a boot, which a pid alone does
// not: pids are reused.
type Identity struct {
	PID int `json:"pid"`
	// Start is the process's start time, on the clock of [Uptime].
	Start uint64 `json:"start"`
}

// Identify returns the identity of the process, or zombie, that holds pid.
func Identify(pid int) (Identity, error) {
	stat, err := new(Reader).Stat(pid)
	if err != nil {
		return Identity{}, fmt.Errorf("cannot identify process %d: %w", pid, err)
	}
	return stat.Identity, nil
}

// Compare orders processes oldest first. Within a tick the lower pid is older.
func (id Identity) Compare(other Identity) int {
	return cmp.Or(cmp.Compare(id.Start, other.Start), cmp.Compare(id.PID, other.PID))
}

// Alive reports whether the process still runs. A zombie does not.
func (id Identity) Alive() bool {
	stat, err := new(Reader).Stat(id.PID)
	return err == nil && stat.Identity == id && !stat.Zombie
}

// Signal sends sig to the process, and never to one that took over its pid.
// The error is [ErrGone] if the process has been reaped.
func (id Identity) Signal(sig syscall.Signal) error {
	if err := id.signal(sig); err != nil {
		return fmt.Errorf("cannot signal process %d: %w", id.PID, gone(err))
	}
	return nil
}

// verify returns [ErrGone] unless the pid still belongs to this process.
func (id Identity) verify() error {
	stat, err := new(Reader).Stat(id.PID)
	if err == nil && stat.Identity != id {
		return ErrGone
	}
	return err
}

// gone turns the kernel's ways of saying "no such process" into [ErrGone].
func gone(err error) error {
	// ENOENT: reaped before the open. ESRCH: reaped between open and read.
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESRCH) {
		return ErrGone
	}
	return err
}
