package tree

import (
	"slices"
	"time"

	"threepm/procfs"
)

// Member is a live process of a tree.
type Member struct {
	procfs.Identity
	PPID int
	// Command is the command line, bounded in length.
	Command     string
	CPUPercent  float64
	MemoryBytes int64
	// Detached says that the member is outside the leader's process group.
	Detached bool
}

// Usage is CPU in percent of one core, and resident memory.
type Usage struct {
	CPUPercent  float64
	MemoryBytes int64
}

// Reading says when the clocks of a tree were read, and what its leaf showed.
type Reading struct {
	// Uptime is [procfs.Uptime] from before the search for new members.
	Uptime uint64
	// Every clock was read between Began and Ended, on one monotonic scale.
	Began, Ended time.Duration
	// LeafCPU is the CPU time of the leaf, if HasLeafCPU.
	LeafCPU    time.Duration
	HasLeafCPU bool
}

// ledger is what a tree remembers from one sample to the next.
type ledger struct {
	sampled bool
	last    Reading
	// opened is the start time from which a process is new in this period.
	opened uint64
	// departed is the CPU time already counted for members that left in this
	// period. It turns up again in the Reaped of whoever waited for them. A
	// parent may be read just before its wait, so what has not turned up is
	// expected for one more period, as overdue. After that it was reaped elsewhere.
	departed, overdue time.Duration
}

// unseen returns the part of newly reaped CPU time that no sample has counted.
func (l *ledger) unseen(reaped time.Duration) time.Duration {
	reaped = max(0, reaped-l.overdue)
	l.overdue, reaped = max(0, l.departed-reaped), max(0, reaped-l.departed)
	l.departed = 0
	return reaped
}

// Sample ends a period and returns what the tree and its leader used in it.
// The first sample has no period behind it, and reads 0 % CPU.
func (t *Tree) Sample(now Reading) (total, leader Usage) {
	// The longest that the period can have been: a slow sweep never inflates.
	var period time.Duration
	if t.ledger.sampled {
		period = now.Ended - t.ledger.last.Began
	}
	var own, reaped time.Duration
	for i := range t.Processes {
		p := &t.Processes[i]
		used := max(0, p.Clock-p.countedClock)
		own += used
		reaped += max(0, p.Reaped-p.countedReaped)
		p.countedClock, p.countedReaped = p.Clock, p.Reaped
		p.cpuPercent = percent(used, period, 0)
		if p.Identity == t.Leader && !p.Zombie {
			leader = Usage{CPUPercent: p.cpuPercent, MemoryBytes: p.Resident}
		}
	}
	var rounding time.Duration
	if reaped = t.ledger.unseen(reaped); reaped > 0 {
		rounding = 2 * procfs.Tick // user and system time are each cut to a tick
	}
	total = Usage{CPUPercent: percent(own+reaped, period, rounding), MemoryBytes: t.Resident()}
	if now.HasLeafCPU && t.ledger.last.HasLeafCPU {
		total.CPUPercent = percent(now.LeafCPU-t.ledger.last.LeafCPU, period, 0)
	}
	t.ledger.sampled, t.ledger.last, t.ledger.opened = true, now, now.Uptime
	return total, leader
}

// percent returns used as a share of one core. The clock of a running thread
// lags by up to a tick, so a figure that is over a whole number of cores by no
// more than that, plus rounding, reads as that number.
func percent(used, period, rounding time.Duration) float64 {
	if used <= 0 || period <= 0 {
		return 0
	}
	if cores := used / period; cores > 0 && used%period <= cores*procfs.Tick+rounding {
		return 100 * float64(cores)
	}
	return 100 * float64(used) / float64(period)
}

// Reaping reports whether a member has waited for a child since the last sample.
func (t *Tree) Reaping() bool {
	for i := range t.Processes {
		if p := &t.Processes[i]; p.Reaped != p.countedReaped {
			return true
		}
	}
	return false
}

// Resident returns the sum of the members' resident sets.
func (t *Tree) Resident() (sum int64) {
	for i := range t.Processes {
		if p := &t.Processes[i]; !p.Zombie {
			sum += p.Resident
		}
	}
	return sum
}

// Members lists the live processes, leader first, with the CPU figures of the
// last sample. The list is immutable, and the same one while nothing changes.
func (t *Tree) Members() []Member {
	t.scratch = t.scratch[:0]
	for i := range t.Processes {
		if p := &t.Processes[i]; !p.Zombie {
			t.scratch = append(t.scratch, Member{
				Identity:    p.Identity,
				PPID:        p.PPID,
				Command:     p.Command,
				CPUPercent:  p.cpuPercent,
				MemoryBytes: p.Resident,
				Detached:    p.Identity != t.Leader && p.Group != t.Leader.PID,
			})
		}
	}
	if !slices.Equal(t.scratch, t.members) {
		t.members = slices.Clone(t.scratch)
	}
	return t.members
}
