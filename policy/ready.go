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
			i.Deadline = t.now.Add(t.spec.MinUptime.Std())
		}
		i.Listening = true
		t.checkReady(i)
	}
}

// The app hears of it as it would from the kernel, and is left to exit. A
// replacement has failed its reload, and must not take over afterwards.
func (e ListenFailed) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || !i.Cluster {
		return
	}
	t.LastFailure = SpawnFailed(e)
	if i == &t.Other {
		t.end(i, Cause{Reason: ReasonUnready})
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
		if i.Failures++; i.Failures >= health.Failures {
			noticing := time.Duration(health.Failures) * (health.Interval + health.Timeout).Std()
			t.trip(Cause{Reason: ReasonHealth, Detail: clip(e.Fault)}, max(guardSettle, noticing))
		}
	}
}

// checkReady takes an incarnation online once it has done all that its spec
// asks. A worker that is to replace one that listens must also listen.
func (t *step) checkReady(i *Incarnation) {
	waiting := t.spec.WaitReady && !i.SaidReady || t.spec.Health != nil && !i.Healthy ||
		i == &t.Other && i.Cluster && t.Current.Listening && !i.Listening
	if i.Phase != Starting || waiting {
		return
	}
	i.Phase, i.OnlineAt, i.Deadline = Settling, t.now, t.now.Add(t.spec.MinUptime.Std())
	if i == &t.Other && i.Cluster && !i.Listening && !t.spec.WaitReady && t.spec.Health == nil {
		// Nothing shows yet whether it has no port, or is slow to load.
		i.Deadline = max(i.Deadline, i.SpawnedAt.Add(t.spec.ListenTimeout.Std()))
	}
	t.do(Announce{Milestone: MilestoneOnline, Gen: i.Gen})
}

// outOfPatience gives up on a replacement. Any other incarnation is taken at
// its unspoken word, though not at its health.
func (t *step) outOfPatience(i *Incarnation) {
	if i == &t.Other {
		t.end(i, Cause{Reason: ReasonUnready})
		return
	}
	i.SaidReady = true
	t.checkReady(i)
}
