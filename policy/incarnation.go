package policy

import (
	"syscall"

	"threepm/policy/spec"
)

// conceive numbers the next incarnation and asks for its spawn.
func (t *step) conceive() Incarnation {
	t.Gen++
	t.do(Spawn{t.Gen})
	return Incarnation{Gen: t.Gen, Phase: Spawning}
}

func (e Spawned) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || i.Phase != Spawning {
		return
	}
	i.SpawnedAt, t.LastFailure = t.now, SpawnFailed{}
	t.do(Announce{Milestone: MilestoneStart, Gen: i.Gen})
	switch {
	case i.ending(): // a stop came while there was nothing to signal
		t.signal(i)
	case t.spec.WaitReady:
		i.Phase, i.Deadline = Starting, t.now.Add(t.spec.ListenTimeout.Std())
	default:
		t.goOnline(i)
	}
}

func (e SpawnFailed) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || i.Phase != Spawning {
		return
	}
	t.LastFailure = e
	t.do(Announce{Milestone: MilestoneSpawnFailed, Gen: i.Gen})
	switch {
	case i.ending():
		t.currentOver()
	case t.spec.RestartPolicy == spec.RestartNever:
		t.Current = Incarnation{}
		t.giveUp()
	default:
		t.charge(false)
		t.Then = ThenRecover
		t.currentOver()
	}
}

func (e SpawnSkipped) apply(t *step) {
	if t.CalledOff(e.Gen) {
		t.currentOver()
	}
}

func (e Ready) apply(t *step) {
	if i := t.incarnation(e.Gen); i != nil && i.Phase == Starting {
		t.goOnline(i)
	}
}

func (t *step) goOnline(i *Incarnation) {
	i.Phase, i.OnlineAt, i.Deadline = Settling, t.now, t.now.Add(t.spec.MinUptime.Std())
	t.do(Announce{Milestone: MilestoneOnline, Gen: i.Gen})
}

// phaseOver moves an incarnation on at its deadline.
func (t *step) phaseOver(i *Incarnation) {
	switch i.Phase {
	case Starting:
		t.goOnline(i)
	case Settling:
		i.Phase, i.Deadline = Settled, 0
	case Signalled:
		t.kill(i)
	case Spawning, Settled, Killed: // these have no deadline
	}
}

// end begins an incarnation's graceful stop, unless its end has begun.
func (t *step) end(i *Incarnation, cause Cause) {
	if i.ending() {
		return
	}
	cause.Uptime = i.Uptime(t.now)
	i.Cause = cause
	if i.Phase != Spawning {
		t.signal(i)
	}
}

func (t *step) signal(i *Incarnation) {
	i.Phase, i.Deadline = Signalled, t.now.Add(t.spec.KillTimeout.Std())
	t.do(Signal{i.Gen, syscall.Signal(t.spec.KillSignal)})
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
	if i.ending() {
		// A wrapper often leaves first. Its children keep their time to finish.
		return
	}
	i.Cause = Cause{Reason: ReasonExit, Uptime: i.Uptime(t.now)}
	// A member that was killed earlier does not explain any later exit. A shell
	// passes its child's SIGKILL on as a code.
	if e.OOM && (e.Exit.Signal == syscall.SIGKILL || e.Exit.Code == 128+int(syscall.SIGKILL) || e.Exit.Unknown) {
		t.OOMKills++
		i.Cause.Reason = ReasonOOM
	}
	t.judgeExit(i)
	t.kill(i)
}

func (e Vacated) apply(t *step) {
	i := t.incarnation(e.Gen)
	if i == nil || !i.Exited {
		return
	}
	t.LastEnding = Ending{i.Gen, i.Cause, i.Exit}
	t.do(Announce{MilestoneExit, i.Gen, i.Cause, i.Exit})
	t.currentOver()
}
