package sampler

import (
	"errors"
	"math"
	"os"

	"threepm/procfs"
	"threepm/procfs/tree"
)

const (
	// maxProbes is the widest range of pids that is probed rather than listed.
	maxProbes = 1 << 15
	// auditSweeps is how often every process is looked at, if any tree has run.
	// It finds what a full turn of the pids between two sweeps would hide.
	auditSweeps = 300
	// overlap is how far behind the cursor a window restarts after a listing, to
	// cover forks that had a pid but were not yet visible.
	overlap = 256
)

// window says where the unknown members of a tree can be. The zero window says
// anywhere.
type window struct {
	// first is the lowest pid handed out since the sweep before last, and next
	// the lowest since the last one.
	first, next int
}

func windowFrom(pid int) window { return window{first: pid, next: pid} }

// start returns the first pid to probe, given the last one handed out. It is 0
// when probing will not do: the cursor is unknown, has wrapped or is far ahead.
func (w window) start(cursor int) int {
	if cursor == 0 || w.next > cursor+1 || cursor-w.first > maxProbes {
		return 0
	}
	return w.first
}

// advance moves the window on at the end of a sweep.
func (w window) advance(cursor int) window {
	if cursor == 0 {
		return window{}
	}
	if w.start(cursor) == 0 {
		w.next = max(1, cursor-overlap)
	}
	return window{first: w.next, next: cursor + 1}
}

// finder discovers the new members of trees that have no leaf.
type finder struct {
	forest  *tree.Forest
	reader  *procfs.Reader
	lastPID func() int
	list    func() ([]int, error)
	self    int

	// strangers are the pids that the last sweep found to belong to no tree.
	strangers map[int]bool
	// unaudited counts the sweeps since the first search after the last audit.
	unaudited int
}

func newFinder(forest *tree.Forest, reader *procfs.Reader) *finder {
	return &finder{forest: forest, reader: reader, lastPID: reader.LastPID, list: procfs.PIDs, self: os.Getpid()}
}

func (f *finder) forgetStrangers() { f.strangers = nil }

// sweep searches once on behalf of all the targets that need it.
func (f *finder) sweep(targets []*tracked) {
	cursor, first := f.lastPID(), math.MaxInt
	for _, t := range targets {
		if t.leaf == nil && t.searches > 0 {
			first = min(first, t.window.start(cursor))
		}
	}
	if first != math.MaxInt || f.unaudited > 0 {
		f.unaudited++
	}
	if f.unaudited > auditSweeps {
		first, f.unaudited, f.strangers = 0, 0, nil
	}
	if first == 0 && cursor != 0 {
		f.forgetStrangers() // after a wrap their pids may be someone else's
	}
	if first == math.MaxInt {
		f.forgetStrangers()
	} else if strangers, err := f.search(first, cursor, nil); err == nil {
		f.strangers = strangers
	} else {
		for _, t := range targets {
			t.stir()
		}
		return // the windows stay, so that the next sweep covers this one
	}
	for _, t := range targets {
		t.window = t.window.advance(cursor)
	}
}

// complete finds the missing members of one tree, between sweeps.
func (f *finder) complete(t *tracked) {
	cursor := f.lastPID()
	first := t.window.start(cursor)
	if first == 0 {
		f.forgetStrangers()
	}
	// If the listing fails, the members that are known are the best answer.
	_, _ = f.search(first, cursor, t.Tree)
}

// search offers the forest the processes from first to cursor, or all of them
// if first is 0. It returns the pids that need no second look.
func (f *finder) search(first, cursor int, only *tree.Tree) (map[int]bool, error) {
	var candidates []tree.Process
	strangers := make(map[int]bool)
	consider := func(pid int) {
		if f.strangers[pid] {
			strangers[pid] = true
		} else if pid != f.self && f.forest.Owner(pid) == nil {
			if p, ok := probe(f.reader, pid); ok {
				candidates = append(candidates, p)
			}
		}
	}
	if first == 0 {
		pids, err := f.list()
		if err != nil {
			return nil, err
		}
		for _, pid := range pids {
			consider(pid)
		}
	} else {
		for pid := first; pid <= cursor; pid++ {
			consider(pid)
		}
	}

	undecided := make(map[int]bool)
	rest := f.forest.Claim(candidates, only, func(pid int) (procfs.Marker, int) {
		marker, uid, err := f.origin(pid)
		undecided[pid] = errors.Is(err, procfs.ErrNoEnviron)
		return marker, uid
	})
	for _, p := range rest {
		// A pid past the cursor is the next to be reused, and the child of an
		// undecided process may yet follow it into a tree.
		if undecided[p.PID] || undecided[p.PPID] {
			undecided[p.PID] = true
		} else if cursor == 0 || p.PID <= cursor {
			strangers[p.PID] = true
		}
	}
	return strangers, nil
}

// origin returns the marker of pid and, if it has one, its user.
func (f *finder) origin(pid int) (procfs.Marker, int, error) {
	marker, err := f.reader.Marker(pid)
	if err != nil || marker == (procfs.Marker{}) {
		return procfs.Marker{}, 0, err
	}
	uid, err := f.reader.UID(pid)
	if err != nil {
		return procfs.Marker{}, 0, err
	}
	return marker, uid, nil
}
