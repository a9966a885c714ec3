package policy

import (
	"time"

	"threepm/policy/spec"
)

// A guard needs a few samples to see a limit, so an app that is over it from
// the start still outlives min_uptime. A trip is stable only past this margin.
const (
	guardSettle        = 10 * time.Second
	guardSettlePeriods = 3
)

func (e MemorySampled) apply(t *step) {
	t.guard(e.Gen, e.Period, &t.Current.MemoryOver, Cause{
		Reason: ReasonMemory,
		Figure: float64(scoped(t.spec, e.Tree, e.Leader)),
		Limit:  float64(t.spec.MaxMemoryRestart),
		Detail: clip(e.Heaviest),
	})
}

func (e CPUSampled) apply(t *step) {
	if e.Capped {
		// A throttled app averages the limit, so half its samples lie above it.
		return
	}
	t.guard(e.Gen, e.Period, &t.Current.CPUOver, Cause{
		Reason: ReasonCPU,
		Figure: scoped(t.spec, e.Tree, e.Leader),
		Limit:  float64(t.spec.MaxCPUPercent),
		Detail: clip(e.Heaviest),
	})
}

// scoped picks the figure that limit_scope names.
func scoped[T any](s *spec.Spec, tree, leader T) T {
	if s.LimitScope == spec.ScopeLeader {
		return leader
	}
	return tree
}

// guard trips when the figure has been strictly above a limit for guard_window,
// which by default is no time at all. since points at when the excess began.
func (t *step) guard(gen uint64, period time.Duration, since *Time, cause Cause) {
	if !t.spec.Guarded() || gen != t.Current.Gen || !t.Current.online() {
		return
	}
	window := t.spec.GuardWindow.Std()
	switch {
	case cause.Limit == 0 || cause.Figure <= cause.Limit:
		*since = 0
	case window == 0 || *since != 0 && t.now.Sub(*since) >= window:
		t.trip(cause, window+max(guardSettle, guardSettlePeriods*period))
	case *since == 0:
		*since = t.now
	}
}

// trip recycles the current incarnation. That is the agent's own doing, so
// restart_policy has no say, but the budget has: the run counts as stable only
// if it outlived min_uptime by the margin.
func (t *step) trip(cause Cause, margin time.Duration) {
	t.charge(t.Current.Uptime(t.now) >= t.spec.MinUptime.Std()+margin)
	t.endCurrent(cause, ThenRecover)
	t.do(Announce{Milestone: MilestoneTrip, Gen: t.Current.Gen, Cause: t.Current.Cause})
}
