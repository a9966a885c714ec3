package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// KernelKeepsExits reports whether a process's exit status can be had by others
// than its parent, as from Linux 6.15.
func KernelKeepsExits() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name) // without a release, the answer is no
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return !Portable() && (major > 6 || major == 6 && minor >= 15)
}

// Alive reports whether a process runs. A zombie does not: when an orphan is
// reaped is up to the host's init.
func Alive(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && stat.State != "Z"
}

// Processes lists the pids of all that was started in the sandbox. It knows them
// by their environment, which a process keeps when it leaves its parent and group.
func (s Sandbox) Processes() ([]int, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var pids []int
	for _, process := range all {
		environ, _ := process.Environ() // unreadable when it has gone, or is not ours
		if slices.Contains(environ, "HOME="+s.Dir) || slices.Contains(environ, "THREEPM_HOME="+s.Home()) {
			pids = append(pids, process.PID)
		}
	}
	return pids, nil
}

// endLeftovers waits for the sandbox to empty, and kills and reports what stays.
func (s Sandbox) endLeftovers() error {
	var pids []int
	faults := []error{Await(func() (err error) {
		if pids, err = s.Processes(); len(pids) > 0 {
			return errors.New("processes were left behind")
		}
		return err
	})}
	for _, pid := range pids {
		if process, err := procfs.NewProc(pid); err == nil {
			words, _ := process.CmdLine() // the pid alone will do
			faults = append(faults, fmt.Errorf("pid %d: %s", pid, strings.Join(words, " ")), syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	return errors.Join(faults...)
}
