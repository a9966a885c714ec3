package sampler

import (
	"slices"
	"time"

	"threepm/procfs"
	"threepm/procfs/tree"
)

// tracked is the state of one target.
type tracked struct {
	*tree.Tree
	leaf        Leaf
	memoryLimit int64
	pss         bool
	reading     tree.Reading
	// searches is how many more sweeps must look for new members. Only a member
	// that runs can make one, so an idle tree stays at zero.
	searches int
	window   window
	last     Sample
	removed  bool
}

// stir notes that the tree may have grown. It takes two searches to be sure:
// the first can meet a fork or an exec half done.
func (t *tracked) stir() { t.searches = 2 }

func (t *tracked) update(target Target) {
	if t.pss != target.PSS {
		t.spoil()
	}
	t.memoryLimit, t.pss = target.MemoryLimit, target.PSS
}

// spoil has every member read again.
func (t *tracked) spoil() {
	for i := range t.Processes {
		t.Processes[i].Stale = true
	}
}

// isNews reports whether a guard or a user could make anything of a sample that
// they could not of the last.
func (t *tracked) isNews(s *Sample) bool {
	same := s.Tree == t.last.Tree && s.Leader == t.last.Leader && len(s.Members) == len(t.last.Members) &&
		(len(s.Members) == 0 || &s.Members[0] == &t.last.Members[0])
	return !same || s.Tree.CPUPercent > 0 || t.memoryLimit > 0 && s.Tree.MemoryBytes > t.memoryLimit
}

// table is everything that sweeps remember. It is for one goroutine at a time.
type table struct {
	period   time.Duration
	epoch    time.Time
	sweeps   int
	news     bool // something has changed since the last delivery
	targets  []*tracked
	byMarker map[procfs.Marker]*tracked
	forest   *tree.Forest
	reader   *procfs.Reader
	finder   *finder
}

func newTable(period time.Duration) *table {
	forest, reader := tree.NewForest(), new(procfs.Reader)
	reader.LastPID() // opens its descriptor now, so that an agent's count of those is steady from the start
	return &table{
		period:   period,
		epoch:    time.Now(),
		byMarker: make(map[procfs.Marker]*tracked),
		forest:   forest,
		reader:   reader,
		finder:   newFinder(forest, reader),
	}
}

func (tb *table) apply(changes []change) {
	tb.news = tb.news || len(changes) > 0
	for _, c := range changes {
		switch t := tb.byMarker[c.target.Marker]; {
		case t == nil && !c.untrack:
			tb.add(c.target)
		case t == nil:
		case c.untrack:
			tb.forest.Remove(t.Tree)
			delete(tb.byMarker, t.Marker)
			t.removed = true
		default:
			t.update(c.target)
		}
	}
	if len(tb.targets) > len(tb.byMarker) {
		tb.targets = slices.DeleteFunc(tb.targets, func(t *tracked) bool { return t.removed })
	}
}

func (tb *table) add(target Target) {
	root := tree.Root{Marker: target.Marker, Leader: target.Leader, UID: target.UID, Confined: target.Leaf != nil}
	t := &tracked{Tree: tb.forest.Add(root), leaf: target.Leaf, memoryLimit: target.MemoryLimit, pss: target.PSS}
	t.stir()
	// The members of a fresh leader have pids above its own. Those of an
	// adopted one can have any, as the pids may have wrapped many times.
	if target.Leader.Start+uint64((tb.period+time.Second)/procfs.Tick) >= procfs.Uptime() {
		t.window = windowFrom(target.Leader.PID)
	}
	tb.targets = append(tb.targets, t)
	tb.byMarker[target.Marker] = t
	tb.finder.admit(t.window)
}

// sweep appends one sample per target.
func (tb *table) sweep(samples []Sample) []Sample {
	if len(tb.targets) == 0 {
		return samples
	}
	tb.sweeps++
	uptime := procfs.Uptime()
	for _, t := range tb.targets {
		t.reading.Uptime = uptime
		t.reading.Began = time.Since(tb.epoch)
		tb.readClocks(t)
		t.readLeafCPU()
		t.reading.Ended = time.Since(tb.epoch)
		tb.readStale(t)
		if t.leaf != nil && t.searches > 0 {
			tb.readLeafMembers(t)
		}
	}
	tb.finder.sweep(tb.targets)
	searched := time.Since(tb.epoch)
	for _, t := range tb.targets {
		if tb.welcome(t) {
			t.reading.Ended = searched // the newcomers' clocks were read only now
		}
		t.searches = max(0, t.searches-1)
		if t.pss {
			tb.readShares(t)
		} else {
			tb.confirmMemory(t)
		}
		total, leader := t.Sample(t.reading)
		sample := Sample{Marker: t.Marker, Tree: total, Leader: leader, Members: t.Members()}
		tb.news = tb.news || t.isNews(&sample)
		samples, t.last = append(samples, sample), sample
	}
	return samples
}

// members brings one tree up to date without ending its period.
func (tb *table) members(marker procfs.Marker) []Member {
	t := tb.byMarker[marker]
	if t == nil {
		return nil
	}
	t.spoil()
	tb.readStale(t)
	if t.leaf != nil {
		tb.readLeafMembers(t)
	} else {
		tb.finder.complete(tb.targets)
	}
	tb.welcome(t)
	return t.Members()
}

// welcome finishes reading the processes that have just joined t, and reports
// whether there were any.
func (tb *table) welcome(t *tracked) bool {
	grew := false
	for i := range t.Processes {
		if p := &t.Processes[i]; p.New {
			tb.readCommand(p)
			p.New, grew = false, true
			t.stir() // it may have forked since the search began
		}
	}
	return grew
}
