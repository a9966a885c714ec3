package procfs

import (
	"fmt"
	"os"
	"strings"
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
