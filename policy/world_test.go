package policy

import (
	"maps"
	"slices"
	"syscall"
	"time"

	"pgregory.net/rapid"

	"threepm/policy/spec"
)

// A world is a model of all that surrounds a row: it carries out effects, and
// answers them as processes would. It keeps its own account of what exists and
// of the budget, against which the policy's is checked.
//
// A new feature adds its settings to drawSpec, its events to [world.moves], its
// effects to [world.carryOut] and its promises to [world.check].
type world struct {
	t     *rapid.T
	spec  spec.Spec
	state State
	now   Time

	bodies  map[uint64]*body // by gen, from the Spawn until nothing is left
	lastGen uint64
	told    []Event // news that has been delivered, and may come again

	strikes int  // unstable runs in a row
	asked   bool // a command is owed a spawn
	halted  bool // the last command was a stop or a shutdown
}

// A body is an incarnation as the kernel sees it.
type body struct {
	gen            uint64
	forked, exited bool
	doomed         bool // its end was asked for
	onlineAt       Time
	signals        []syscall.Signal
}

func (w *world) step(event Event) {
	w.t.Logf("%s: %#v", w.now.Sub(epoch), event)
	var effects []Effect
	w.state, effects = Step(&w.spec, w.state, event, w.now)
	for _, effect := range effects {
		w.carryOut(effect)
	}
}

func (w *world) require(holds bool, promise string) {
	if !holds {
		w.t.Helper()
		w.t.Fatalf("broken: %s\nstate: %+v", promise, w.state)
	}
}

func (w *world) carryOut(effect Effect) {
	switch effect := effect.(type) {
	case Spawn:
		w.require(len(w.bodies) == 0, "never two incarnations of a row")
		w.require(effect.Gen == w.lastGen+1, "gens count up from 1")
		w.require(!w.halted, "a stopped row stays stopped")
		w.require(w.asked || w.strikes < w.spec.MaxRestarts, "no restart past the budget")
		w.bodies[effect.Gen], w.lastGen, w.asked = &body{gen: effect.Gen}, effect.Gen, false
	case Signal:
		b := w.bodies[effect.Gen]
		w.require(b != nil && b.forked, "no signal for an incarnation with no process")
		w.require(!slices.Contains(b.signals, effect.Signal), "no signal is sent twice")
		w.require(b.doomed || b.exited || w.state.Current.Cause.Figure > 0, "no signal without a cause")
		b.signals = append(b.signals, effect.Signal)
	case Announce:
		w.hear(effect)
	default:
		w.t.Fatalf("the world cannot carry out %#v", effect)
	}
}

func (w *world) hear(a Announce) {
	switch b := w.bodies[a.Gen]; a.Milestone {
	case MilestoneOnline:
		b.onlineAt = w.now
	case MilestoneTrip:
		w.require(b.onlineAt != 0 && !b.doomed && !b.exited, "only an online row trips")
		w.score(b, 10*time.Second)
		b.doomed = true
	case MilestoneErrored:
		w.require(w.strikes >= w.spec.MaxRestarts || w.spec.RestartPolicy == spec.RestartNever, "errored only once the budget is spent")
	default:
	}
}

// score books an end that nobody asked for.
func (w *world) score(b *body, margin time.Duration) {
	switch {
	case b.doomed:
	case b.onlineAt != 0 && w.now.Sub(b.onlineAt) >= w.spec.MinUptime.Std()+margin:
		w.strikes = 0
	default:
		w.strikes++
	}
}

func (w *world) command(event Event) {
	status := w.state.Status()
	resting := status == Stopped || status == Errored || w.state.Then == ThenRest
	switch event.(type) {
	case Start:
		if resting {
			w.strikes, w.asked, w.halted = 0, true, false
		}
	case Restart:
		w.strikes, w.asked, w.halted = 0, true, false
	case Stop, Shutdown:
		w.asked, w.halted = false, true
	case Reset:
		w.strikes = 0
	}
	for _, b := range w.bodies {
		b.doomed = b.doomed || w.asked || w.halted
	}
	w.step(event)
}

func (w *world) tell(event Event) {
	w.told = append(w.told, event)
	w.step(event)
}

func (w *world) fork(b *body) {
	b.forked = true
	w.tell(Spawned{Gen: b.gen})
}

func (w *world) exit(b *body, exit Exit) {
	b.exited = true
	w.score(b, 0)
	w.tell(Exited{Gen: b.gen, Exit: exit})
}

// bury ends a body with its last news.
func (w *world) bury(b *body, event Event) {
	delete(w.bodies, b.gen)
	w.tell(event)
}

// living returns the bodies, oldest first.
func (w *world) living() (bodies []*body) {
	for _, gen := range slices.Sorted(maps.Keys(w.bodies)) {
		bodies = append(bodies, w.bodies[gen])
	}
	return bodies
}

// calm is one move of a world in which nothing more goes wrong, though apps
// heed only SIGKILL and never say that they are ready.
func (w *world) calm() (moved bool) {
	for _, b := range w.living() {
		switch {
		case !b.forked:
			w.fork(b)
		case !slices.Contains(b.signals, syscall.SIGKILL):
			continue
		case !b.exited:
			w.exit(b, Exit{Signal: syscall.SIGKILL})
		default:
			w.bury(b, Vacated{b.gen})
		}
		return true
	}
	if w.state.Deadline() == 0 {
		return false
	}
	w.now = max(w.now, w.state.Deadline())
	w.step(Tick{})
	return true
}
