package sampler

import (
	"errors"
	"os"
	"slices"

	"threepm/procfs"
	"threepm/procfs/tree"
)

// auditSweeps is the least number of sweeps between audits. An audit looks at
// every process, for what a full turn of the pids between two sweeps would hide.
const auditSweeps = 300

// finder discovers the new members of trees that have no leaf.
type finder struct {
	forest  *tree.Forest
	reader  *procfs.Reader
	lastPID func() int
	list    func() ([]int, error)
	self    int

	// strangers are the pids that the last search found to belong to no tree.
	strangers map[int]bool
	// rest is what searches since the last sweep have left of the targets' windows,
	// or nil if there was none. Sweeps pay it no heed.
	rest []window
	// unaudited counts the sweeps since the first search after the last audit.
	unaudited int
	// hostSize is the number of processes in the last listing. Audits are as many
	// sweeps apart, so that they cost one process a sweep on any host.
	hostSize int
}

func newFinder(forest *tree.Forest, reader *procfs.Reader) *finder {
	return &finder{forest: forest, reader: reader, lastPID: reader.LastPID, list: procfs.PIDs, self: os.Getpid()}
}

func (f *finder) forgetStrangers() { f.strangers = nil }

// sweep searches once on behalf of all the targets that need it.
func (f *finder) sweep(targets []*tracked) {
	cursor := f.lastPID()
	var wanted span
	for _, t := range targets {
		if t.leaf == nil && t.searches > 0 {
			wanted = wanted.union(t.window.span(cursor))
		}
	}
	if wanted != (span{}) || f.unaudited > 0 {
		f.unaudited++
	}
	strangers, err := f.search(wanted)
	f.strangers, f.rest = strangers, nil
	for _, t := range targets {
		if err != nil {
			t.stir() // and its window stays, so that the next sweep covers this one
		} else {
			t.window = t.window.advance(cursor)
		}
	}
}

// auditIfDue is for between sweeps, as it takes as long as the host is large.
func (f *finder) auditIfDue() {
	if f.unaudited < max(auditSweeps, f.hostSize) {
		return
	}
	f.forgetStrangers()
	if strangers, err := f.search(window{}.span(f.lastPID())); err == nil {
		f.strangers, f.unaudited = strangers, 0
	}
}

// admit prepares for the search of a new target's window.
func (f *finder) admit(w window) {
	f.forgetStrangers() // some of them may be its members
	if f.rest != nil {
		f.rest = append(f.rest, w)
	}
}

// complete finds the missing members of all trees, between sweeps. A stop of many
// rows calls it for each, so it leaves little for the next call to do.
func (f *finder) complete(targets []*tracked) {
	if f.rest == nil {
		for _, t := range targets {
			if t.leaf == nil {
				f.rest = append(f.rest, t.window)
			}
		}
	}
	cursor := f.lastPID()
	var wanted span
	for _, w := range f.rest {
		wanted = wanted.union(w.span(cursor))
	}
	// If the listing fails, the members that are known are the best answer.
	if strangers, err := f.search(wanted); err == nil {
		f.strangers, f.rest = strangers, []window{wanted.rest()}
	}
}

// pids returns the pids of a span.
func (f *finder) pids(s span) ([]int, error) {
	if !s.list {
		pids := make([]int, s.cursor+1-s.first)
		for i := range pids {
			pids[i] = s.first + i
		}
		return pids, nil
	}
	if s.cursor != 0 {
		f.forgetStrangers() // after a wrap their pids may be someone else's
	}
	all, err := f.list()
	f.hostSize = len(all)
	return slices.DeleteFunc(all, func(pid int) bool { return !s.picks(pid) }), err
}

// search offers the forest the processes of a span. It returns the pids that
// need no second look.
func (f *finder) search(s span) (map[int]bool, error) {
	if s == (span{}) {
		return nil, nil
	}
	pids, err := f.pids(s)
	if err != nil {
		return nil, err
	}
	var candidates []tree.Process
	strangers := make(map[int]bool)
	for _, pid := range pids {
		if f.strangers[pid] {
			strangers[pid] = true
		} else if pid != f.self && f.forest.Owner(pid) == nil {
			if p, ok := probe(f.reader, pid); ok {
				candidates = append(candidates, p)
			}
		}
	}

	undecided := make(map[int]bool)
	rest := f.forest.Claim(candidates, func(pid int) (procfs.Marker, int) {
		marker, uid, err := f.origin(pid)
		undecided[pid] = errors.Is(err, procfs.ErrNoEnviron)
		return marker, uid
	})
	for _, p := range rest {
		// A pid past the cursor is the next to be reused, and the child of an
		// undecided process may yet follow it into a tree.
		if undecided[p.PID] || undecided[p.PPID] {
			undecided[p.PID] = true
		} else if s.cursor == 0 || p.PID <= s.cursor {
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
