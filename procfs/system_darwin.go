package procfs

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// BootID returns a name for this boot. Identities of different boots cannot be
// compared.
func BootID() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

// Uptime returns the [Identity.Start] of a process that would start now. macOS
// stamps a process with the time of day.
func Uptime() uint64 { return uint64(time.Now().UnixNano() / int64(Tick)) }

// CPUTime returns the CPU time used by all threads of pid. It is not ok if pid is unused.
func CPUTime(pid int) (used time.Duration, ok bool) {
	times, err := handle(pid).Times()
	if err != nil || pid <= 0 || errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return 0, false
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), true
}

// describe returns what gopsutil does not tell, or would run ps for.
func describe(pid int) (Stat, error) {
	const zombie = 5 // SZOMB
	found, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if err != nil {
		return Stat{}, err
	} else if len(found) == 0 {
		return Stat{}, ErrGone
	}
	p := &found[0]
	id := Identity{PID: pid, Start: uint64(p.Proc.P_starttime.Nano() / int64(Tick))}
	return Stat{Identity: id, PPID: int(p.Eproc.Ppid), Group: int(p.Eproc.Pgid), Zombie: p.Proc.P_stat == zombie}, nil
}

func readEnviron(pid int) ([]byte, error) {
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	return environIn(block), err
}
