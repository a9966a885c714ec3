package sampler

import (
	"errors"
	"slices"

	"threepm/procfs"
	"threepm/procfs/tree"
)

// refreshSweeps is how often a member that never runs is read all the same:
// the kernel can take pages from it, and its parent can change its group.
const refreshSweeps = 256

// readClocks reads each member's CPU clock, and marks those that ran as stale.
func (tb *table) readClocks(t *tracked) {
	for i := range t.Processes {
		p := &t.Processes[i]
		clock, ok := procfs.CPUTime(p.PID)
		if !ok || clock != p.Clock {
			p.Clock, p.Stale = clock, true
			t.stir()
		}
		// The pid spreads the idle ones over the sweeps.
		p.Stale = p.Stale || (p.PID+tb.sweeps)%refreshSweeps == 0
	}
}

// readStale reads the stale members of t, and drops those that are gone.
func (tb *table) readStale(t *tracked) {
	read := false
	var exited []int
	for i := range t.Processes {
		if p := &t.Processes[i]; p.Stale {
			read = true
			wasZombie := p.Zombie
			if tb.readProcess(p); !wasZombie && (p.Gone || p.Zombie) {
				exited = append(exited, p.PID)
			}
		}
	}
	if !read {
		return
	}
	slices.Sort(exited)
	reaping := t.Reaping()
	for i := range t.Processes {
		p := &t.Processes[i]
		if _, orphaned := slices.BinarySearch(exited, p.PPID); orphaned && !p.Gone {
			tb.readProcess(p) // it got a new parent without running
		}
		// A child reaped since its clock was read would count twice: as itself,
		// and in the Reaped of its parent.
		if reaping && !p.Gone {
			_, ok := procfs.CPUTime(p.PID)
			p.Gone = !ok
		}
	}
	tb.forest.Prune(t.Tree)
}

// readProcess reads p again. If it cannot, p keeps its figures and stays stale.
func (tb *table) readProcess(p *tree.Process) {
	switch stat, err := tb.reader.Stat(p.PID); {
	case err != nil:
		p.Gone = errors.Is(err, procfs.ErrGone)
	case stat.Identity != p.Identity:
		p.Gone = true
	default:
		p.Stat, p.Stale, p.Exact = stat, false, false
		tb.readCommand(p)
	}
}

func (tb *table) readCommand(p *tree.Process) {
	if line, err := tb.reader.Command(p.PID); err == nil && len(line) > 0 && string(line) != p.Command {
		p.Command = string(line)
	}
}

// confirmMemory replaces approximate figures with exact ones from half the
// limit up. Above the limit it trusts no earlier reading: a trip may follow.
func (tb *table) confirmMemory(t *tracked) {
	if t.memoryLimit == 0 {
		return
	}
	sum := t.Resident()
	if sum < t.memoryLimit/2 {
		return
	}
	for i := range t.Processes {
		if p := &t.Processes[i]; !p.Zombie && (!p.Exact || sum > t.memoryLimit) {
			if resident, err := tb.reader.Resident(p.PID); err == nil {
				p.Resident, p.Exact = resident, true
			}
		}
	}
}

// readShares replaces the members' resident sets with their proportional ones.
// One member that runs can change the shares of all, and so can a stranger: above
// the limit no earlier reading is trusted.
func (tb *table) readShares(t *tracked) {
	all := t.searches > 0 || t.memoryLimit > 0 && t.Resident() > t.memoryLimit
	for i := range t.Processes {
		p := &t.Processes[i]
		if p.Zombie || p.Exact && !all {
			continue
		}
		share, err := tb.reader.Proportional(p.PID)
		if err != nil {
			// Read afresh: a worker that is just exiting must not count in full.
			share, err = tb.reader.Resident(p.PID)
		}
		if err == nil || errors.Is(err, procfs.ErrGone) {
			p.Resident, p.Exact = share, true
		}
	}
}

// readLeafCPU reads the leaf's counter. While that fails, the tree's CPU comes
// from the clocks of its members.
func (t *tracked) readLeafCPU() {
	if t.leaf == nil {
		return
	}
	used, err := t.leaf.CPUTime()
	if used != t.reading.LeafCPU {
		t.stir()
	}
	t.reading.LeafCPU, t.reading.HasLeafCPU = used, err == nil
}

// readLeafMembers makes the tree match its leaf. The leader stays in any case,
// as it may be tracked a moment before it joins.
func (tb *table) readLeafMembers(t *tracked) {
	pids, err := t.leaf.Members()
	if err != nil {
		t.stir()
		return
	}
	pids = slices.Sorted(slices.Values(pids))
	for i := range t.Processes {
		p := &t.Processes[i]
		_, inside := slices.BinarySearch(pids, p.PID)
		p.Gone = !inside && p.Identity != t.Leader
	}
	tb.forest.Prune(t.Tree)
	for _, pid := range pids {
		if tb.forest.Owner(pid) == t.Tree {
			continue
		}
		if p, ok := probe(tb.reader, pid); ok {
			tb.forest.Join(t.Tree, p)
		}
	}
}

// probe reads a process that no tree holds. The clock comes first because it
// turns away threads and unused pids in one cheap call.
func probe(reader *procfs.Reader, pid int) (tree.Process, bool) {
	clock, ok := procfs.CPUTime(pid)
	if !ok {
		return tree.Process{}, false
	}
	stat, err := reader.Stat(pid)
	return tree.Process{Stat: stat, Clock: clock, New: true}, err == nil
}
