package spawn

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"threepm/policy"
)

// ownProgram is this very program, even after an upgrade has replaced its file.
const ownProgram = "/proc/self/exe"

// BecomeSubreaper makes this process the parent of its descendants' orphans.
func BecomeSubreaper() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// Socketpair returns connected Unix sockets that no child inherits by accident.
func Socketpair(kind int) ([2]int, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	return ends, os.NewSyscallError("socketpair", err)
}

func openPidfd(pid int) (int, error) { return unix.PidfdOpen(pid, 0) }

func isChild(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// pidfdExit returns the status of a process that has exited. Linux 6.15 and
// later record it, once the parent has reaped the process.
func pidfdExit(pidfd int) policy.Exit {
	const patience = time.Second // for a parent that is slow to reap
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		err := unix.IoctlPidfdInfo(pidfd, &info)
		if err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0 {
			return exitOf(syscall.WaitStatus(info.Exit_code))
		}
		if err != nil || time.Since(start) > patience {
			return policy.Exit{Unknown: true}
		}
	}
}
