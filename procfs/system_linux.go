package procfs

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pidLimit is the kernel's PID_MAX_LIMIT.
const pidLimit = 1 << 22

// BootID returns a name for this boot. Identities of different boots cannot be
// compared.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", fmt.Errorf("cannot read the boot id: %w", err)
	}
	return strings.TrimSpace(string(id)), nil
}

// Uptime returns the [Identity.Start] of a process that would start now.
func Uptime() uint64 {
	now, _ := readClock(unix.CLOCK_BOOTTIME) // every kernel that Go runs on has it
	return uint64(now / Tick)
}

// CPUTime returns the CPU time used by all threads of pid, in one cheap system
// call. While the process runs, the figure lags by up to a scheduler tick. It
// is not ok if pid is unused or names a thread; a zombie still has its clock.
func CPUTime(pid int) (used time.Duration, ok bool) {
	if pid <= 0 || pid > pidLimit {
		return 0, false // these would name other clocks
	}
	// The id that clock_getcpuclockid(3) makes: the pid, and CPUCLOCK_SCHED.
	return readClock(^pid<<3 | 2)
}

func readClock(id int) (time.Duration, bool) {
	// The call cannot block, so Go's scheduler need not hear of it.
	var now unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano()), errno == 0
}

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
