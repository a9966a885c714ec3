package policy

import (
	"slices"
	"time"

	"threepm/policy/spec"
)

const (
	// firstBackoff is the second wait of an app that sets no delay. Without
	// one, a short outage of its database would spend the whole budget.
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 15 * time.Second
)

// Respawns reports whether an app is run again after an exit of its own.
func Respawns(s *spec.Spec, exit Exit) bool {
	switch {
	case exit.Unknown: // a job that may have finished must not run twice
		return s.RestartPolicy == spec.RestartAlways && len(s.StopExitCodes) == 0
	case exit.Signal == 0 && slices.Contains(s.StopExitCodes, exit.Code):
		return false
	case s.RestartPolicy == spec.RestartOnFailure:
		return exit != Exit{}
	default:
		return s.RestartPolicy == spec.RestartAlways
	}
}

// judgeExit chooses the sequel of an exit that nobody asked for.
func (t *step) judgeExit(i *Incarnation) {
	if !Respawns(t.spec, i.Exit) {
		t.Then = ThenRest
		t.Wanted = t.spec.CronRestart != "" // a schedule must run it again, after a reboot too
		return
	}
	t.Then = ThenRecover
	t.charge(i.online() && i.Cause.Uptime >= t.spec.MinUptime.Std())
}

// charge books a run against the budget.
func (t *step) charge(stable bool) {
	if stable {
		t.newSeries()
	} else {
		t.Unstable++
	}
}

// newSeries refills the budget, and starts the backoff afresh.
func (t *step) newSeries() { t.Unstable, t.Backoff = 0, 0 }

// recover respawns a row that crashed or tripped, if its budget allows.
func (t *step) recover(cause Cause) {
	if t.Unstable >= t.spec.MaxRestarts {
		t.giveUp()
		return
	}
	t.do(Announce{Milestone: MilestoneRestart, Gen: t.Gen, Cause: cause})
	if delay := t.nextDelay(); delay > 0 {
		t.RespawnAt = t.now.Add(delay)
	} else {
		t.respawn()
	}
}

func (t *step) giveUp() {
	t.GaveUp = true
	t.do(Announce{Milestone: MilestoneErrored, Gen: t.Gen})
}

// nextDelay returns the wait before this respawn, and grows the backoff.
func (t *step) nextDelay() time.Duration {
	first := t.spec.ExpBackoffRestartDelay.Std()
	if first == 0 && t.spec.RestartDelay != nil {
		return t.spec.RestartDelay.Std()
	}
	delay := max(t.Backoff, first)
	t.Backoff = min(delay+delay/2, maxBackoff)
	if delay == 0 {
		t.Backoff = firstBackoff
	}
	return delay
}
