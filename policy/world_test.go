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
	heir    uint64  // the gen after a worker that a reload restarted
	told    []Event // news that has been delivered, and may come again

	strikes   int  // unstable runs in a row
	asked     bool // a command is owed a spawn
	halted    bool // the last command was a stop or a shutdown
	dormant   bool // and no Enlist has come since
	enlisted  bool // it may be wanted while it rests
	reloading bool // a Reload is being stepped

	cluster bool   // its incarnations are workers
	stepped func() // if set, it is called after each step
}

func newWorld(t *rapid.T, s spec.Spec) *world {
	return &world{t: t, spec: s, now: epoch, bodies: map[uint64]*body{}, cluster: pick(t, "cluster", false, true)}
}

// A body is an incarnation as the kernel sees it.
type body struct {
	gen              uint64
	forked, exited   bool
	doomed           bool // its end was asked for
	paired           bool // it has been one of a reload's two
	standby, healthy bool
	faults           int // failed checks in a row
	onlineAt         Time
	words            []Word
	signals          []syscall.Signal
}

func (w *world) step(event Event) {
	w.t.Logf("%s: %#v", w.now.Sub(epoch), event)
	before := w.state
	var effects []Effect
	w.state, effects = Step(&w.spec, w.state, event, w.now)
	if before.replacing() && w.state.Other.Gen == before.Current.Gen {
		w.strikes = 0 // the two have changed places
	}
	for _, effect := range effects {
		w.carryOut(effect)
	}
	if _, tick := event.(Tick); tick && before.Current.online() {
		w.require(w.state.Current.online(), "something serves throughout a reload")
	}
	if w.stepped != nil {
		w.stepped()
	}
}

// about makes a move of one body. That of a reload's other leaves the row as it was.
func (w *world) about(b *body, move func()) {
	before := w.state
	move()
	if after := w.state; b.gen == before.Other.Gen && w.stepped == nil {
		w.require(after.Current == before.Current && after.Then == before.Then, "a failed replacement leaves the old one untouched")
		w.require(after.Unstable == before.Unstable && after.Restarts == before.Restarts, "a failed replacement spends no budget")
	}
}

// justified reports whether the end of a body has a true cause.
func (w *world) justified(b *body) bool {
	switch cause := w.state.incarnation(b.gen).Cause; cause.Reason {
	case ReasonMemory, ReasonCPU:
		return cause.Figure > cause.Limit
	case ReasonHealth:
		return b.doomed || b.faults >= w.spec.Health.Failures // a late pass undoes no trip
	case ReasonUnready:
		if b.gen == w.heir {
			w.score(b, 0)
			b.doomed = true
			return b.onlineAt == 0
		}
		return b.paired && b.gen == w.state.Other.Gen
	case ReasonReload:
		heir := w.bodies[w.state.Current.Gen]
		retiring := len(b.words)+len(b.signals) > 0 && b.doomed
		b.doomed = true
		return retiring || !heir.standby && heir.onlineAt != 0 && w.now.Sub(heir.onlineAt) >= w.spec.MinUptime.Std()
	default:
		return b.doomed || b.exited
	}
}

func (w *world) conceive(gen uint64) {
	w.require(len(w.bodies) < 2, "never three incarnations of a row")
	for _, b := range w.bodies {
		b.paired = b.paired || w.reloading
		w.require(w.reloading || b.paired && w.state.Other.ending(), "two incarnations only because of a reload")
	}
	w.require(gen == w.lastGen+1, "gens count up from 1")
	w.require(!w.halted, "a stopped row stays stopped")
	w.require(w.asked || w.reloading || w.strikes < w.spec.MaxRestarts, "no restart past the budget")
	w.require(!w.asked || w.state.Order.Wait == NoWait, "no start before the dependencies are ready")
	w.bodies[gen], w.lastGen, w.asked = &body{gen: gen, paired: w.reloading, standby: w.reloading && w.cluster}, gen, false
}

// stopping checks any word or signal that asks a body to end.
func (w *world) stopping(b *body) {
	w.require(w.justified(b), "no stop without a cause")
	first := len(b.signals) == 0 && !slices.Contains(b.words, WordDrain) && !slices.Contains(b.words, WordShutdown)
	w.require(!first || b.exited || !w.state.Order.Needed || b.gen != w.state.Current.Gen, "no stop while the row is needed")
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
		w.conceive(effect.Gen)
	case Tell:
		b := w.bodies[effect.Gen]
		w.require(b != nil && b.forked && !b.exited, "no word for an incarnation with no leader")
		w.require(!slices.Contains(b.words, effect.Word), "no word is said twice")
		if effect.Word == WordServe {
			b.standby = false
		} else {
			w.stopping(b)
		}
		b.words = append(b.words, effect.Word)
	case Signal:
		b := w.bodies[effect.Gen]
		w.require(b != nil && b.forked, "no signal for an incarnation with no process")
		w.require(!slices.Contains(b.signals, effect.Signal), "no signal is sent twice")
		w.stopping(b)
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
		w.require(w.spec.Health == nil || b.healthy, "nothing is online before it has passed its check")
		b.onlineAt = w.now
	case MilestoneTrip:
		margin := 10 * time.Second
		if a.Cause.Reason != ReasonHealth {
			margin += w.spec.GuardWindow.Std()
			w.require(b.onlineAt != 0 && w.now.Sub(b.onlineAt) >= w.spec.GuardWindow.Std(), "a guard trips only an online row, after its window")
		}
		w.require(!b.doomed && !b.exited, "nothing trips twice")
		w.score(b, margin)
		b.doomed = true
	case MilestoneErrored:
		w.require(w.strikes >= w.spec.MaxRestarts || w.spec.RestartPolicy == spec.RestartNever, "errored only once the budget is spent")
	default:
	}
}

// score books an end that nobody asked for.
func (w *world) score(b *body, margin time.Duration) {
	switch {
	case b.doomed, b.gen != w.state.Current.Gen:
	case b.onlineAt != 0 && w.now.Sub(b.onlineAt) >= w.spec.MinUptime.Std()+margin:
		w.strikes = 0
	default:
		w.strikes++
	}
}

func (w *world) command(event Event) {
	s, restarts := w.state, false
	switch event.(type) {
	case Start:
		restarts = s.Current.Gen == 0 && s.RespawnAt == 0 && !s.Awaiting || s.Then == ThenRest
	case Restart:
		restarts = true
	case Reload:
		w.reloading = s.Status() == Online && len(w.bodies) == 1 && !s.Current.Exclusive
		restarts = !w.reloading
		if s.Current.online() && s.Current.Exclusive && len(w.bodies) == 1 {
			w.heir = w.lastGen + 1
		}
	case Trigger:
		restarts = !w.dormant && (s.Wanted || w.lastGen > 0)
	case Abandon:
		if s.replacing() {
			w.bodies[s.Other.Gen].doomed = true
		}
	case Enlist:
		w.dormant, w.enlisted = false, true
	case Stop, Shutdown:
		w.asked, w.halted, w.dormant = false, true, true
	case Reset:
		w.strikes = 0
	}
	if restarts {
		w.strikes, w.asked, w.halted, w.dormant, w.enlisted = 0, true, false, false, false
	}
	for _, b := range w.bodies {
		b.doomed = b.doomed || w.asked || w.halted
	}
	w.step(event)
	w.reloading = false
}

func (w *world) tell(event Event) {
	w.told = append(w.told, event)
	w.step(event)
}

func (w *world) fork(b *body) {
	b.forked = true
	w.tell(Spawned{b.gen, w.cluster})
}

func (w *world) probe(b *body, fault string) {
	if b.faults++; fault == "" {
		b.healthy, b.faults = true, 0
	}
	w.step(Probed{b.gen, fault})
}

func (w *world) exit(b *body, exit Exit) {
	b.exited = true
	if Respawns(&w.spec, exit) {
		w.score(b, 0)
	}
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
// heed only SIGKILL, and only an heir says that it is ready.
func (w *world) calm() (moved bool) {
	for _, b := range w.living() {
		switch {
		case !b.forked:
			w.fork(b)
		case !b.healthy && !b.exited:
			w.probe(b, "")
		case b.gen == w.heir && w.state.incarnation(b.gen).Phase == Starting:
			w.tell(Listening{b.gen})
			w.tell(Ready{b.gen})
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
