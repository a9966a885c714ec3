//go:build portable || !linux

package procfs

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// Reader reads processes. The zero value is ready. A missing process is reported
// as [ErrGone].
type Reader struct{}

// handle skips the checks of process.NewProcess, as each read makes its own.
func handle(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

// PIDs lists every process.
func PIDs() ([]int, error) {
	listed, err := process.Pids()
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	pids := make([]int, len(listed))
	for i, pid := range listed {
		pids[i] = int(pid)
	}
	return pids, nil
}

// Stat reads the process that holds pid. [Stat.Reaped] is always 0.
func (r *Reader) Stat(pid int) (Stat, error) {
	if pid <= 0 {
		return Stat{}, ErrGone // on macOS, 0 is the kernel
	}
	stat, err := describe(pid)
	if err != nil {
		return Stat{}, gone(err)
	}
	// One that is exiting, or is another user's, may show neither.
	if session, err := unix.Getsid(pid); err == nil {
		stat.Session = session
	}
	stat.Resident, _ = r.Resident(pid)
	return stat, nil
}

// Resident returns the resident set of pid in bytes.
func (*Reader) Resident(pid int) (int64, error) {
	memory, err := handle(pid).MemoryInfo()
	if err != nil {
		return 0, gone(err)
	}
	return int64(memory.RSS), nil
}

// Proportional fails, as only Linux keeps the figure.
func (*Reader) Proportional(int) (int64, error) { return 0, errors.ErrUnsupported }

// Command returns the command line of pid as UTF-8, its words joined by spaces.
func (*Reader) Command(pid int) ([]byte, error) {
	line, err := handle(pid).Cmdline()
	line = strings.TrimRight(line[:min(len(line), MaxCommand)], " ")
	return []byte(strings.ToValidUTF8(line, "?")), gone(err)
}

// Marker returns the marker in the environment that pid was started with, or
// the zero Marker if there is none.
func (*Reader) Marker(pid int) (Marker, error) {
	environ, err := readEnviron(pid)
	if err != nil {
		return Marker{}, gone(err)
	} else if len(environ) == 0 {
		return Marker{}, ErrNoEnviron
	}
	return parseMarker(environ), nil
}

// UID returns the real user of pid.
func (*Reader) UID(pid int) (int, error) {
	uids, err := handle(pid).Uids()
	if err != nil {
		return 0, gone(err)
	} else if len(uids) == 0 {
		return 0, ErrGone
	}
	return int(uids[0]), nil
}

// LastPID returns 0: the kernel does not tell which pid it handed out last.
func (*Reader) LastPID() int { return 0 }

func (id Identity) signal(sig syscall.Signal) error {
	if err := id.verify(); err != nil {
		return err
	}
	return syscall.Kill(id.PID, sig) // to be wrong, every pid would have to be used up since the check
}
