package policy

import "threepm/policy/spec"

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
	t.Wanted = true
	if t.Then == ThenRest || !t.Running() && t.RespawnAt == 0 {
		Restart{ReasonUser}.apply(t)
	}
}

func (e Restart) apply(t *step) {
	t.Wanted = true
	t.newSeries()
	switch {
	case t.Running():
		t.endCurrent(Cause{Reason: e.Reason}, ThenRestart)
	case t.RespawnAt != 0:
		t.respawn()
	default:
		t.spawn()
	}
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
	if t.due(t.Current.Deadline) {
		t.phaseOver(&t.Current)
	}
	if t.due(t.RespawnAt) {
		t.respawn()
	}
}

func (t *step) due(deadline Time) bool { return deadline != 0 && deadline <= t.now }

// halt brings the row to rest from any status.
func (t *step) halt(reason Reason) {
	switch {
	case t.Running():
		t.endCurrent(Cause{Reason: reason}, ThenRest)
	case t.Status() != Stopped:
		t.rest()
	}
}

// endCurrent begins a graceful stop unless one has begun. The first cause
// stands, and the last sequel.
func (t *step) endCurrent(cause Cause, then Sequel) {
	t.Then = then
	t.end(&t.Current, cause)
}

// currentOver carries out the sequel of an incarnation that is gone.
func (t *step) currentOver() {
	then, cause := t.Then, t.Current.Cause
	t.Current, t.Then = Incarnation{}, ""
	switch then {
	case ThenRest:
		t.rest()
	case ThenRestart:
		t.do(Announce{Milestone: MilestoneRestart, Gen: t.Gen, Cause: cause})
		t.respawn()
	case ThenRecover:
		t.recover(cause)
	}
}

func (t *step) rest() {
	t.RespawnAt, t.GaveUp = 0, false
	t.do(Announce{Milestone: MilestoneStop, Gen: t.Gen})
}

func (t *step) respawn() {
	t.Restarts++
	t.spawn()
}

func (t *step) spawn() {
	t.RespawnAt, t.GaveUp = 0, false
	t.Current = t.conceive()
}
