package policy

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"threepm/policy/spec"
)

// A failure prints its seed, and the shortest sequence that shows it.
func TestRandomSequencesHoldTheInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, drawSpec(t))
		for range 5 { // a run of rapid's usual length seldom spends a budget
			for range rapid.IntRange(0, 100).Draw(t, "moves") {
				makeOne(t, w.moves())
				w.check()
			}
			w.checkNotStuck()
		}
	})
}

func makeOne(t *rapid.T, moves []func()) { moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")]() }

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawSpec(t *rapid.T) spec.Spec {
	s, err := spec.Default().With(guarded(spec.Patch{
		"restart_policy":            pick(t, "restart_policy", "always", "on-failure", "never"),
		"stop_exit_codes":           pick(t, "stop_exit_codes", "", "0", "3"),
		"max_restarts":              pick(t, "max_restarts", "2", "0", "1", "3", "16"),
		"min_uptime":                pick(t, "min_uptime", "1s", "0", "30s"),
		"restart_delay":             pick[any](t, "restart_delay", nil, "0", "2s"),
		"exp_backoff_restart_delay": pick(t, "exp_backoff_restart_delay", "0", "100"),
		"kill_timeout":              pick(t, "kill_timeout", "1600", "0"),
		"listen_timeout":            pick(t, "listen_timeout", "3s", "0"),
		"wait_ready":                pick(t, "wait_ready", false, true),
		"shutdown_with_message":     pick(t, "shutdown_with_message", false, true),
		"guard_window":              pick(t, "guard_window", "0", "5s"),
		"reload_timeout":            pick(t, "reload_timeout", "60s", "2s"),
		"health":                    pick[any](t, "health", nil, checkTwice()),
	}))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// ownMoves returns what can happen with no command.
func (w *world) ownMoves() (moves []func()) {
	for _, b := range w.living() {
		for _, move := range w.movesOf(b) {
			moves = append(moves, func() { w.about(b, move) })
		}
	}
	return append(moves,
		func() { w.step(Tick{}) }, // early, on time or late
		func() { w.now = w.now.Add(pick(w.t, "pause", 100*ms, time.Second, 11*time.Second, time.Minute)) },
		func() { w.calm() },
		func() { w.calm() }, // few reloads would come to their end otherwise
	)
}

// moves returns all that can happen next.
func (w *world) moves() []func() {
	moves := append(w.ownMoves(),
		func() {
			if w.state.Status() == Online {
				w.command(Reload{})
			}
		},
		func() {
			w.step(pick(w.t, "order", Order{}, Order{Needed: true}, Order{Wait: WaitForReady}, Order{WaitForUser, true}))
		},
		func() { w.command(Start{}) },
		func() { w.command(pick(w.t, "command", commands()...)) },
		func() {
			if gen := rapid.Uint64Range(0, w.lastGen+1).Draw(w.t, "stale gen"); w.bodies[gen] == nil {
				w.mislead(pick(w.t, "stale", news(gen)...))
			}
		},
	)
	if len(w.told) > 0 {
		moves = append(moves, func() { w.mislead(w.told[len(w.told)-1]) }, func() { w.mislead(pick(w.t, "duplicate", w.told...)) })
	}
	return moves
}

func (w *world) movesOf(b *body) []func() {
	switch {
	case !b.forked:
		return []func(){
			func() { w.fork(b) },
			func() {
				w.score(b, 0)
				w.bury(b, SpawnFailed{b.gen, "no script"})
			},
			func() {
				if w.state.CalledOff(b.gen) {
					w.bury(b, SpawnSkipped{b.gen})
				}
			},
		}
	case !b.exited:
		return []func(){
			func() {
				w.exit(b, pick(w.t, "exit", Exit{Code: 1}, Exit{}, Exit{Code: 3}, Exit{Signal: syscall.SIGSEGV}, Exit{Unknown: true}))
			},
			func() { w.step(pick[Event](w.t, "sample", leak(b.gen), spin(b.gen), CPUSampled{Gen: b.gen})) },
			func() { w.tell(Ready{b.gen}) },
			func() { w.tell(Listening{b.gen}) },
			func() { w.probe(b, pick(w.t, "fault", "", "refused")) },
			func() {
				switch {
				case slices.Contains(b.words, WordDrain):
					w.tell(Drained{b.gen})
				case pick(w.t, "port in use", false, false, true):
					w.step(ListenFailed{b.gen, "in use"})
				case pick(w.t, "socket of its own", false, false, true):
					w.step(Bound{b.gen})
				}
			},
		}
	default:
		return []func(){
			func() { w.bury(b, Vacated{b.gen}) },
			func() { w.mislead(pick[Event](w.t, "late", leak(b.gen), Ready{b.gen})) },
		}
	}
}

// mislead delivers news that is stale or has come before.
func (w *world) mislead(event Event) {
	state, effects := Step(&w.spec, w.state, event, w.now)
	if state != w.state || len(effects) > 0 {
		w.t.Fatalf("%#v was not ignored: effects %v\nbefore %+v\nafter  %+v", event, effects, w.state, state)
	}
}

// check holds what must be true after every move.
func (w *world) check() {
	incarnations := w.state.Incarnations()
	w.require(len(incarnations) == len(w.bodies), "the state has every incarnation that exists")
	for _, i := range incarnations {
		b := w.bodies[i.Gen]
		w.require(b != nil && b.forked == (i.Phase != Spawning) && b.exited == i.Exited, "the state is true of its incarnation")
	}
	w.require(w.state.Current.Gen == 0 || w.state.RespawnAt == 0 && !w.state.GaveUp && !w.state.Awaiting, "a row has one status")
	w.require(!w.state.Current.online() || w.state.Wanted && !w.bodies[w.state.Current.Gen].standby, "an online row is wanted, and accepts")
	back, err := throughJSON(w.state)
	w.require(err == nil && back == w.state, "the state survives JSON")
}

// checkNotStuck lets the world answer and time pass until nothing is left to do.
func (w *world) checkNotStuck() {
	asked, next := w.asked, w.lastGen+1
	w.step(Order{})
	for moves := 0; w.calm(); moves++ {
		w.require(moves < 30, "a calm world comes to rest")
		w.check()
	}
	status := w.state.Status()
	w.require(status == Online || status == Stopped || status == Errored, "no row is stuck")
	w.require(len(w.bodies) < 2, "every reload ends")
	w.require(!asked || status == Online && w.state.StartOutcome(next, GoalSettled) == Succeeded, "a start or restart is carried out")
	w.require(!w.halted || status == Stopped, "a stop is carried out")
	w.require(w.halted || w.enlisted || w.state.Wanted == (status != Stopped), "a row is wanted unless it was stopped or may rest")
}
