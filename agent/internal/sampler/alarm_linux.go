//go:build !portable

package sampler

import (
	"context"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A kernelAlarm is a timerfd. A timer of the runtime's would also wake its
// monitor thread, which costs as much as sweeping a hundred idle apps. For the
// same reason the calls are raw: neither can block.
type kernelAlarm struct {
	conn syscall.RawConn
}

func newAlarm(ctx context.Context) alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return newTimerAlarm(ctx)
	}
	file := os.NewFile(uintptr(fd), "alarm")
	context.AfterFunc(ctx, func() { file.Close() })
	conn, _ := file.SyscallConn() // it fails only for a nil file
	return kernelAlarm{conn}
}

func (a kernelAlarm) set(period time.Duration) {
	_ = a.conn.Control(func(fd uintptr) { // once it is closed, wait says so
		when := unix.ItimerSpec{Value: unix.NsecToTimespec(period.Nanoseconds())}
		_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	})
}

func (a kernelAlarm) wait() bool {
	return a.conn.Read(func(fd uintptr) bool {
		var rings uint64
		_, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&rings)), unsafe.Sizeof(rings))
		return errno == 0
	}) == nil
}
