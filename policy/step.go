package policy

import (
	"threepm/policy/spec"
)

// Step returns what becomes of a row when the event happens at the given time.
func Step(s *spec.Spec, state State, event Event, now Time) (State, []Effect) {
	t := step{State: state, spec: s, now: now}
	event.apply(&t)
	return t.State, t.effects
}

// A step is one call of [Step] in progress.
type step struct {
	State
	spec    *spec.Spec
	now     Time
	effects []Effect
}

func (t *step) do(effect Effect) { t.effects = append(t.effects, effect) }

func (Start) apply(t *step) {
	t.Wanted, t.Dormant = true, false
	if t.Then == ThenRest || t.Current.Gen == 0 && t.RespawnAt == 0 && !t.Awaiting {
		Restart{ReasonUser}.apply(t)
	}
}

func (e Restart) apply(t *step) { t.restart(Cause{Reason: e.Reason}) }

// Resume returns the event that brings a wanted row back, as at boot.
func Resume(s *spec.Spec) Event {
	if !s.Autostart && s.CronRestart != "" {
		return Enlist{}
	}
	return Start{}
}

func (Enlist) apply(t *step) { t.Wanted, t.Dormant = true, false }

// A row that finished or gave up is revived too.
func (e Trigger) apply(t *step) {
	if t.triggerable() {
		t.restart(Cause{Reason: e.Reason, Detail: clip(e.Detail)})
	}
}

func (t *step) restart(cause Cause) {
	t.Wanted, t.Dormant, t.Heir = true, false, Heir{}
	t.newSeries()
	t.end(&t.Other, cause)
	if t.Current.Gen != 0 {
		t.endCurrent(cause, ThenRestart)
		return
	}
	if t.RespawnAt != 0 { // this takes the place of the respawn that was due
		t.Restarts++
	}
	t.spawnInOrder()
}

func (Stop) apply(t *step) {
	t.Wanted = false
	t.newSeries()
	t.halt(ReasonUser)
}

func (Shutdown) apply(t *step) { t.halt(ReasonShutdown) }

func (Reset) apply(t *step) {
	t.Restarts, t.OOMKills = 0, 0
	t.newSeries()
}

func (Tick) apply(t *step) {
	for _, i := range []*Incarnation{&t.Current, &t.Other} {
		if t.due(i.Deadline) {
			t.phaseOver(i)
		}
	}
	if t.due(t.RespawnAt) {
		t.respawn()
	}
}

func (t *step) due(deadline Time) bool { return deadline != 0 && deadline <= t.now }

// halt brings the row to rest from any status.
func (t *step) halt(reason Reason) {
	t.Dormant, t.Heir = true, Heir{}
	t.end(&t.Other, Cause{Reason: reason})
	switch {
	case t.Current.Gen != 0:
		t.endCurrent(Cause{Reason: reason}, ThenRest)
	case t.Awaiting || t.RespawnAt != 0 || t.GaveUp:
		t.rest()
	}
}

// endCurrent begins a graceful stop unless one has begun. If it is called
// twice, the first cause is kept and the last sequel wins.
func (t *step) endCurrent(cause Cause, then Sequel) {
	t.Then = then
	t.end(&t.Current, cause)
}

// currentOver carries out the sequel of an incarnation that is gone.
func (t *step) currentOver() {
	then, cause := t.Then, t.Current.Cause
	t.Current, t.Then = Incarnation{}, ""
	switch {
	case t.replacing():
		t.promote()
	case then == ThenRest:
		t.rest()
	case then == ThenRestart:
		t.do(Announce{Milestone: MilestoneRestart, Gen: t.Gen, Cause: cause})
		t.Restarts++
		t.spawnInOrder()
	default:
		t.recover(cause)
	}
}

func (t *step) rest() {
	t.RespawnAt, t.GaveUp, t.Awaiting = 0, false, false
	t.do(Announce{Milestone: MilestoneStop, Gen: t.Gen})
}

func (t *step) respawn() {
	t.Restarts++
	t.spawn()
}

// spawnInOrder spawns once the apps in depends_on are ready. It is for a start
// on purpose: a recovery from a crash waits for no other app.
func (t *step) spawnInOrder() {
	if t.Order.Wait == NoWait {
		t.spawn()
	} else {
		t.RespawnAt, t.GaveUp, t.Awaiting = 0, false, true
	}
}

func (t *step) spawn() {
	t.RespawnAt, t.GaveUp, t.Awaiting = 0, false, false
	t.Current = t.nextIncarnation()
}
