package policy

import "time"

func (e Ready) apply(t *step) {
	if i := t.incarnation(e.Gen); i != nil && i.Phase == Starting {
		i.SaidReady = true
		t.checkReady(i)
	}
}

func (e Listening) apply(t *step) {
	if i := t.incarnation(e.Gen); i != nil && i.Cluster {
		if !i.Listening && i == &t.Other && i.Phase == Settling {
			// A replacement that is slow to listen must last min_uptime from now.
			i.Deadline = t.now.Add(t.spec.MinUptime.Std())
		}
		i.Listening = true
		t.checkReady(i)
	}
}

func (e Bound) apply(t *step) {
	if i := t.incarnation(e.Gen); i != nil && i.Cluster {
		i.Exclusive = true
	}
}

// The worker gets the error as it would from the kernel, and is left to exit by
// itself. A replacement is ended, as it must not take over without its port.
func (e ListenFailed) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || !i.Cluster {
		return
	}
	t.LastFailure = SpawnFailed(e)
	if i == &t.Other {
		t.end(i, Cause{Reason: ReasonUnready, Detail: clip(e.Error)})
	}
}

func (e Probed) apply(t *step) {
	i, health := t.incarnation(e.Gen), t.spec.Health
	switch {
	case i == nil || i.ending() || i.Phase == Spawning || health == nil:
	case e.Fault == "":
		i.Healthy, i.Failures = true, 0
		t.checkReady(i)
	case i == &t.Current && (i.Phase != Starting || i.Deadline == 0): // a starting app has until listen_timeout
		i.Failures++
		if i.Failures >= health.Failures {
			// An app that was never well lives this long before the checks trip.
			noticing := time.Duration(health.Failures) * (health.Interval + health.Timeout).Std()
			t.trip(Cause{Reason: ReasonHealth, Detail: clip(e.Fault)}, max(guardSettle, noticing))
		}
	}
}

// owesReadiness reports whether an incarnation has yet to do something that its
// spec asks. A worker that is to replace one that listens must also listen.
func (t *step) owesReadiness(i *Incarnation) bool {
	mustListen := i.Cluster && (i == &t.Other && t.Current.Listening || i.Gen == t.Heir.Gen && t.Heir.MustListen)
	return t.spec.WaitReady && !i.SaidReady ||
		t.spec.Health != nil && !i.Healthy ||
		mustListen && !i.Listening
}

// checkReady takes a starting incarnation online, if it is ready.
func (t *step) checkReady(i *Incarnation) {
	if i.Phase != Starting || t.owesReadiness(i) {
		return
	}
	i.Phase, i.OnlineAt, i.Deadline = Settling, t.now, t.now.Add(t.spec.MinUptime.Std())
	if i == &t.Other && i.Cluster && !i.Listening && !t.spec.WaitReady && t.spec.Health == nil {
		// Nothing shows yet whether it has no port, or is slow to load.
		i.Deadline = max(i.Deadline, i.SpawnedAt.Add(t.spec.ListenTimeout.Std()))
	}
	t.do(Announce{Milestone: MilestoneOnline, Gen: i.Gen})
}

// readyTimedOut ends a replacement or an heir that is not ready in time. Any other
// incarnation is treated as if it had said ready, but must still be healthy.
func (t *step) readyTimedOut(i *Incarnation) {
	if i == &t.Other {
		t.end(i, Cause{Reason: ReasonUnready})
		return
	}
	if i.Gen == t.Heir.Gen {
		t.charge(false)
		t.endCurrent(Cause{Reason: ReasonUnready}, ThenRecover)
		return
	}
	i.SaidReady, i.Presumed = true, t.spec.WaitReady && !i.SaidReady
	t.checkReady(i)
}
