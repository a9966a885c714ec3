// Package sampler measures the process tree of every incarnation once a period.
// It owns the schedule and decides what is worth reading, so that a sweep costs
// what the trees do and not what the host does.
package sampler

import (
	"context"
	"sync"
	"time"

	"threepm/agent/internal/bell"
	"threepm/procfs"
	"threepm/procfs/tree"
)

// Leaf is the cgroup of an incarnation.
type Leaf interface {
	Members() ([]int, error)
	CPUTime() (time.Duration, error)
}

// Target is an incarnation to measure.
type Target struct {
	Marker procfs.Marker
	Leader procfs.Identity
	// UID is the user whose orphans the marker can claim.
	UID int
	// Leaf, if set, is the membership and gives the tree's CPU.
	Leaf Leaf
	// MemoryLimit is the guard's limit, or 0. Figures near it are confirmed.
	MemoryLimit int64
	// PSS has memory counted as the proportional set, not the resident one.
	PSS bool
}

type (
	// Member is a live process of a tree.
	Member = tree.Member
	// Usage is CPU in percent of one core, and resident memory.
	Usage = tree.Usage
)

// Sample is one measurement of a target.
type Sample struct {
	Marker       procfs.Marker
	Tree, Leader Usage
	// Members starts with the leader, while it lives. It is immutable, and
	// shared between samples while nothing in it changes.
	Members []Member
}

// Sampler measures the targets that it tracks. It is safe for concurrent use.
type Sampler struct {
	period   time.Duration
	newAlarm func(context.Context) alarm
	inbox    inbox

	mu    sync.Mutex // held across reads of the process table, which can block
	table *table
}

// New returns a sampler that sweeps once a period.
func New(period time.Duration) *Sampler {
	return &Sampler{period: period, newAlarm: newAlarm, inbox: inbox{posted: bell.New()}, table: newTable(period)}
}

// Track adds a target, or updates the limit and metric of one that is tracked already.
// It never waits for a sweep.
func (s *Sampler) Track(target Target) { s.inbox.post(change{target: target}) }

// Untrack forgets a target. It never waits for a sweep, so one that is under
// way may still deliver a sample of it.
func (s *Sampler) Untrack(marker procfs.Marker) {
	s.inbox.post(change{target: Target{Marker: marker}, untrack: true})
}

// Members returns the members of a target as they are now, or nil if it is not
// tracked. It reads the process table, and may block.
func (s *Sampler) Members(marker procfs.Marker) []Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.apply(s.inbox.take())
	return s.table.members(marker)
}

// Run sweeps every period until ctx ends, and delivers one sample per target
// unless all are idle, unchanged and within their limits. The slice is reused once
// deliver returns. With nothing tracked, Run sleeps without a timer.
func (s *Sampler) Run(ctx context.Context, deliver func([]Sample)) {
	// Not a ticker: after a slow delivery it would fire twice in a row, and a
	// very short period turns a short burst into a high CPU figure.
	alarm := s.newAlarm(ctx)
	var samples []Sample
	for {
		if len(samples) == 0 {
			select {
			case <-ctx.Done():
				return
			case <-s.inbox.posted:
			}
		}
		alarm.set(s.period)
		s.audit() // while the period runs, so that no sample waits for it
		if !alarm.wait() {
			return
		}
		if samples = s.sweep(samples[:0]); len(samples) > 0 && s.takeNews() {
			deliver(samples)
		}
	}
}

// sweep appends one sample per target.
func (s *Sampler) sweep(samples []Sample) []Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.apply(s.inbox.take())
	return s.table.sweep(samples)
}

func (s *Sampler) takeNews() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := s.table.news
	s.table.news = false
	return news
}

func (s *Sampler) audit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.finder.auditIfDue()
}

// change is a call of Track or Untrack that the table has yet to see.
type change struct {
	target  Target
	untrack bool
}

// inbox queues changes under a lock of its own, which no I/O ever holds.
type inbox struct {
	mu      sync.Mutex
	changes []change
	posted  bell.Bell
}

func (in *inbox) post(c change) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.changes = append(in.changes, c)
	in.posted.Ring()
}

func (in *inbox) take() []change {
	in.mu.Lock()
	defer in.mu.Unlock()
	changes := in.changes
	in.changes = nil
	return changes
}
