// Package tree decides which processes belong to an incarnation and what they
// add up to. It is pure: the sampler brings it every reading.
package tree

import (
	"slices"
	"time"

	"threepm/procfs"
)

// Root is what is known of an incarnation from its spawn.
type Root struct {
	Marker procfs.Marker
	Leader procfs.Identity
	UID    int
	// Confined says that a leaf is the membership, so the tree claims nothing.
	Confined bool
}

// Process is the latest that was read of a member. A zombie is not shown as a
// member, but is kept until it is reaped, when its CPU time moves to its parent.
type Process struct {
	procfs.Stat
	Command string
	// Clock is the CPU time of the process itself.
	Clock time.Duration
	// New says that the process has just been found, and Command is unread.
	New bool
	// Stale says that Stat and Command are to be read again.
	Stale bool
	// Exact says that Resident has been confirmed, or replaced by PSS, since Stat was read.
	Exact bool
	// Gone marks the process for [Forest.Prune].
	Gone bool

	// countedClock and countedReaped are how much earlier samples have covered.
	countedClock, countedReaped time.Duration
	cpuPercent                  float64
}

// Tree is the processes of one incarnation.
type Tree struct {
	Root
	// Processes holds the leader, while it exists, and then the others as they
	// joined. Callers update the elements; only the Forest adds and removes.
	Processes []Process

	ledger ledger
	// members is the last list handed out, and scratch is where the next is made.
	members, scratch []Member
}

// Forest is a set of trees. A process is in one of them at most.
type Forest struct {
	byPID    map[int]*Tree
	byMarker map[procfs.Marker]*Tree
	// byGroup finds a tree by its leader's pid, also after the leader's death:
	// the kernel keeps that number for as long as the group or session lasts.
	byGroup map[int]*Tree
	// firstStart is no later than any leader's start, so what is older is no member.
	firstStart uint64
}

// NewForest returns an empty forest.
func NewForest() *Forest {
	return &Forest{
		byPID:    make(map[int]*Tree),
		byMarker: make(map[procfs.Marker]*Tree),
		byGroup:  make(map[int]*Tree),
	}
}

// Add starts a tree that holds its leader, as yet unread.
func (f *Forest) Add(root Root) *Tree {
	t := &Tree{Root: root}
	if len(f.byMarker) == 0 || root.Leader.Start < f.firstStart {
		f.firstStart = root.Leader.Start
	}
	f.byMarker[root.Marker] = t
	f.byGroup[root.Leader.PID] = t
	f.Join(t, Process{Stat: procfs.Stat{Identity: root.Leader}, Stale: true})
	return t
}

// Remove forgets a tree.
func (f *Forest) Remove(t *Tree) {
	for i := range t.Processes {
		release(f.byPID, t.Processes[i].PID, t)
	}
	release(f.byGroup, t.Leader.PID, t)
	delete(f.byMarker, t.Marker)
}

// Owner returns the tree that holds pid, or nil.
func (f *Forest) Owner(pid int) *Tree { return f.byPID[pid] }

// Join makes p a member of t, which it stays until it is pruned.
func (f *Forest) Join(t *Tree, p Process) {
	if p.Start < t.ledger.opened {
		// Found late: what it has used so far was not used in this period.
		p.countedClock, p.countedReaped = p.Clock, p.Reaped
	}
	t.Processes = append(t.Processes, p)
	f.byPID[p.PID] = t
}

// Prune drops the processes of t that are marked Gone.
func (f *Forest) Prune(t *Tree) {
	t.Processes = slices.DeleteFunc(t.Processes, func(p Process) bool {
		if p.Gone {
			release(f.byPID, p.PID, t)
			t.ledger.departed += p.countedClock + p.countedReaped
		}
		return p.Gone
	})
}

// release removes t's entry for pid, unless a newer tree has taken the number.
func release(index map[int]*Tree, pid int, t *Tree) {
	if index[pid] == t {
		delete(index, pid)
	}
}
