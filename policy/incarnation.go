package policy

import (
	"syscall"

	"threepm/policy/spec"
)

// nextIncarnation numbers an incarnation and asks for its spawn.
func (t *step) nextIncarnation() Incarnation {
	t.Gen++
	t.do(Spawn{t.Gen})
	return Incarnation{Gen: t.Gen, Phase: Spawning}
}

func (e Spawned) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || i.Phase != Spawning {
		return
	}
	i.Phase, i.SpawnedAt, i.Cluster = Starting, t.now, e.Cluster
	t.LastFailure = SpawnFailed{}
	t.do(Announce{Milestone: MilestoneStart, Gen: i.Gen})
	switch {
	case i.ending(): // a stop came while there was nothing to signal
		t.beginStop(i)
		return
	case i == &t.Other || i.Gen == t.Heir.Gen:
		i.Deadline = t.now.Add(t.spec.ReloadTimeout.Std())
	default:
		i.Deadline = t.now.Add(t.spec.ListenTimeout.Std())
		t.serve(i)
	}
	t.checkReady(i)
}

func (e SpawnFailed) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || i.Phase != Spawning {
		return
	}
	t.LastFailure = e
	t.do(Announce{Milestone: MilestoneSpawnFailed, Gen: i.Gen, Life: Life{Replacement: i.Standby}})
	switch {
	case i.ending() || i == &t.Other:
		t.over(i)
	case t.spec.RestartPolicy == spec.RestartNever:
		t.Current = Incarnation{}
		t.giveUp()
	default:
		t.charge(false)
		t.Then = ThenRecover
		t.over(i)
	}
}

func (e SpawnSkipped) apply(t *step) {
	if t.CalledOff(e.Gen) {
		t.over(t.incarnation(e.Gen))
	}
}

// phaseOver moves an incarnation on at its deadline.
func (t *step) phaseOver(i *Incarnation) {
	i.Deadline = 0
	switch i.Phase {
	case Starting:
		t.readyTimedOut(i)
	case Settling:
		i.Phase = Settled
		if i == &t.Other {
			t.swap()
		}
	case Draining:
		t.signal(i)
	case Signalled:
		t.kill(i)
	case Spawning, Settled, Outlasting, Killed: // these have no deadline
	}
}

// end begins an incarnation's graceful stop, unless there is none or its end has begun.
func (t *step) end(i *Incarnation, cause Cause) {
	if i.Gen == 0 || i.ending() {
		return
	}
	cause.Uptime = i.Uptime(t.now)
	i.Cause = cause
	if i.Phase != Spawning {
		t.beginStop(i)
	}
}

// beginStop lets the apps that need this one end first, then lets a worker
// finish its requests, and only then asks it to stop.
func (t *step) beginStop(i *Incarnation) {
	switch {
	case t.Order.Needed && i == &t.Current:
		i.Phase, i.Deadline = Outlasting, 0
	case i.Listening && !i.Standby:
		i.Phase, i.Deadline = Draining, t.now.Add(t.spec.KillTimeout.Std())
		t.do(Tell{i.Gen, WordDrain})
	default:
		t.signal(i)
	}
}

func (e Drained) apply(t *step) {
	if i := t.incarnation(e.Gen); i != nil && i.Phase == Draining {
		t.signal(i)
	}
}

func (t *step) signal(i *Incarnation) {
	i.Phase, i.Deadline = Signalled, t.now.Add(t.spec.KillTimeout.Std())
	if t.spec.ShutdownWithMessage && !i.Exited {
		t.do(Tell{i.Gen, WordShutdown})
	} else {
		t.do(Signal{i.Gen, syscall.Signal(t.spec.KillSignal)})
	}
}

func (t *step) kill(i *Incarnation) {
	i.Phase, i.Deadline = Killed, 0
	t.do(Signal{i.Gen, syscall.SIGKILL})
}

func (e Exited) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || i.Phase == Spawning || i.Exited {
		return
	}
	i.Exited, i.Exit = true, e.Exit
	asked := i.ending()
	if !asked {
		i.Cause = Cause{Reason: ReasonExit, Uptime: i.Uptime(t.now)}
		if t.LastFailure.Gen == i.Gen && !i.Listening { // many a server exits without a word of its port
			i.Cause.Detail = clip(t.LastFailure.Error)
		}
	}
	if e.killedForMemory() && !t.sentSIGKILL(i) {
		t.noteOOM(i)
	}
	switch {
	case !asked:
		if i == &t.Current {
			t.judgeExit(i)
		}
		t.kill(i)
	case i.Phase == Outlasting || i.Phase == Draining:
		// A wrapper often leaves first. Its children keep their time to finish.
		t.signal(i)
	}
}

func (t *step) sentSIGKILL(i *Incarnation) bool {
	return i.Phase == Killed || i.Phase == Signalled && syscall.Signal(t.spec.KillSignal) == syscall.SIGKILL
}

// noteOOM books the kernel's kill. Under one limit for both, it can overtake the guard's stop.
func (t *step) noteOOM(i *Incarnation) {
	t.OOMKills++
	if i.Cause.Reason == ReasonExit || i.Cause.Reason == ReasonMemory {
		i.Cause.Reason, i.Cause.Limit = ReasonOOM, float64(t.spec.MaxMemoryRestart)
	}
	if i.Exit.Unknown { // the OOM killer sends nothing else
		i.Exit = Exit{Signal: syscall.SIGKILL}
	}
}

// killedForMemory reports whether an OOM kill explains the exit. One in the leaf
// is not enough: it may have taken another member, long ago.
func (e Exited) killedForMemory() bool {
	const viaShell = 128 + int(syscall.SIGKILL) // how a shell reports its child's SIGKILL
	return e.OOM && (e.Exit.Signal == syscall.SIGKILL || e.Exit.Code == viaShell || e.Exit.Unknown)
}

func (e Vacated) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || !i.Exited {
		return
	}
	t.LastEnding = Ending{i.Gen, i.Cause, i.Exit}
	life := Life{Span: t.now.Sub(i.SpawnedAt), NeverReady: i.OnlineAt == 0, Replacement: i.Standby, Restarted: t.Then == ThenRestart}
	t.do(Announce{Milestone: MilestoneExit, Gen: i.Gen, Cause: i.Cause, Exit: i.Exit, Life: life})
	t.over(i)
}

// Reminders returns the effects to repeat for an incarnation that is adopted.
// The last agent may have died before it carried them out or heard the answer,
// and twice does no harm.
func (i *Incarnation) Reminders() []Effect {
	switch {
	case i.Phase == Killed:
		return []Effect{Signal{i.Gen, syscall.SIGKILL}}
	case i.Phase == Draining:
		return []Effect{Tell{i.Gen, WordDrain}}
	case i.Cluster && !i.Standby && !i.ending():
		return []Effect{Tell{i.Gen, WordServe}}
	}
	return nil
}

// over forgets an incarnation that is gone.
func (t *step) over(i *Incarnation) {
	if i == &t.Current {
		t.currentOver()
	} else {
		t.Other = Incarnation{}
	}
}
