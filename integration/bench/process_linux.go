package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// adoptOrphans keeps daemons among the benchmark's descendants. A manager's
// processes are then known without asking it, and none can be left behind.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// descendants lists the processes below this one, parents first.
func descendants() ([]procfs.ProcStat, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	children := map[int][]procfs.ProcStat{}
	for _, p := range procs {
		if stat, err := p.Stat(); err == nil { // else it ended since the listing
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, nil
}

// sumDescendants adds up a reading of every live descendant not in except.
func sumDescendants[T ~int64](except []int, read func(procfs.ProcStat) (T, error)) (T, error) {
	procs, err := descendants()
	if err != nil {
		return 0, err
	}
	var sum T
	for _, p := range procs {
		if p.State == "Z" || slices.Contains(except, p.PID) {
			continue
		}
		value, err := read(p)
		if err != nil {
			return 0, fmt.Errorf("process %d (%s): %w", p.PID, p.Comm, err)
		}
		sum += value
	}
	return sum, nil
}

func pssBytes(stat procfs.ProcStat) (int64, error) {
	p, err := procfs.NewProc(stat.PID)
	if err != nil {
		return 0, err
	}
	rollup, err := p.ProcSMapsRollup()
	return int64(rollup.Pss), err
}

// cpuTime reads a process's CPU clock, since a whole idle period can cost less
// than one tick. Only the children it has reaped are known in ticks alone.
func cpuTime(stat procfs.ProcStat) (time.Duration, error) {
	const (
		schedClock = 2 // the kernel's CPUCLOCK_SCHED
		tick       = 10 * time.Millisecond
	)
	var ts unix.Timespec
	err := unix.ClockGettime(^int32(stat.PID)<<3|schedClock, &ts)
	return time.Duration(ts.Nano()) + time.Duration(stat.CUTime+stat.CSTime)*tick, err
}

// monotonic reads the clock that apps report their start on.
func monotonic() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // fails only for a bad clock or address
	return time.Duration(ts.Nano())
}

// endDescendants reaps until no descendant is left, killing those that
// outlast grace.
func endDescendants(grace time.Duration) error {
	deadline := time.Now().Add(grace)
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return nil
		case err != nil:
			return os.NewSyscallError("wait4", err)
		case pid > 0:
			continue
		case time.Now().After(deadline):
			if err := killChildren(); err != nil {
				return err
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// killChildren signals direct children only, whose pids cannot be reused
// before they are reaped here. Their own children are adopted, and come next.
func killChildren() error {
	procs, err := descendants()
	for _, p := range procs {
		if p.PPID == os.Getpid() {
			err = errors.Join(err, unix.Kill(p.PID, unix.SIGKILL))
		}
	}
	return err
}
