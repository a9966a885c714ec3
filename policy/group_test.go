package policy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// calmAll lets every world come to rest.
func calmAll(t *rapid.T, worlds []*world, after func()) {
	for moves := 0; slices.ContainsFunc(worlds, (*world).calm); moves++ {
		if after(); moves > 200 {
			t.Fatal("calm worlds do not come to rest")
		}
	}
}

func TestRandomRolloutsTakeOneRowAtATimeAndEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSpec(t)
		rows := []*world{newWorld(t, s), newWorld(t, s), newWorld(t, s)}
		var states []*State
		for _, w := range rows {
			w.command(Start{})
			w.checkNotStuck()
			states = append(states, &w.state)
		}
		var rollout Rollout
		outcome, asked := Pending, 0
		advance := func() {
			for reload := true; reload && outcome == Pending; {
				if outcome, reload = rollout.Advance(states); reload {
					w := rows[rollout.Row]
					w.require(rollout.Row == asked, "each row has one turn, in order")
					w.require(!slices.ContainsFunc(rows, func(w *world) bool { return len(w.bodies) > 1 }), "one row at a time has two")
					asked++
					w.command(Reload{})
				}
			}
		}
		advance()
		for range rapid.IntRange(0, 100).Draw(t, "moves") {
			w := pick(t, "row", rows[min(rollout.Row, 2)], rows[min(rollout.Row, 2)], rows[1], rows[2])
			makeOne(t, w.ownMoves())
			w.check()
			advance()
		}
		calmAll(t, rows, advance)
		for _, w := range rows {
			w.require(outcome != Pending, "a rollout ends")
			w.require(outcome != Succeeded || w.bodies[1] == nil, "a rollout that succeeds leaves nothing old")
			w.checkNotStuck()
		}
	})
}

// A chain is apps of one row, each of which depends on the one before.
type chain []*world

// tell gives each row its order, as a supervisor does after every step.
func (c chain) tell() {
	for at, w := range c {
		var order Order
		if at > 0 {
			order.Wait = c[at-1].state.Readiness(&c[at-1].spec)
		}
		if at < len(c)-1 {
			order.Needed = c[at+1].state.Leaving()
		}
		if order == w.state.Order {
			continue
		}
		gen := w.lastGen
		w.step(order)
		if w.lastGen > gen {
			need := c[at-1]
			w.require(need.state.Status() == Online || len(need.bodies) == 0 && !Respawns(&need.spec, Exit{}), "no start before the dependency is ready")
		}
	}
}

// stopAll stops from the top down, and checks that the ends come in that order.
func (c chain) stopAll(t *rapid.T) {
	for _, w := range slices.Backward(c) {
		w.command(Stop{})
	}
	check := func() {
		for at, w := range c {
			waits := slices.ContainsFunc(c[at+1:], func(above *world) bool { return above.state.Current.Gen != 0 })
			w.require(!waits || w.state.Order.Needed, "an app is needed until all above it have ended")
		}
	}
	check()
	calmAll(t, c, check)
	for _, w := range c {
		w.require(w.state.Status() == Stopped, "a stop of all is carried out")
	}
}

func TestRandomCommandsOnAChainKeepItsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := chain{newWorld(t, drawSpec(t)), newWorld(t, drawSpec(t)), newWorld(t, drawSpec(t))}
		for _, w := range c {
			w.stepped = c.tell
		}
		c.tell()
		for _, w := range c {
			w.command(Start{})
		}
		for range rapid.IntRange(0, 200).Draw(t, "moves") {
			w := pick(t, "app", c...)
			makeOne(t, append(w.ownMoves(), func() { w.command(pick[Event](t, "command", Start{}, Restart{ReasonUser}, Stop{})) }))
			w.check()
		}
		if pick(t, "calm first", false, true) {
			calmAll(t, c, func() {})
			for _, w := range c {
				status := w.state.Status()
				w.require(status == Online || status == Stopped || status == Errored || w.state.Awaiting && w.state.Order.Wait == WaitForUser,
					"no row is stuck but for an app that only a user can start")
			}
		}
		c.stopAll(t)
	})
}
