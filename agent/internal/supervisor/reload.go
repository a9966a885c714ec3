package supervisor

import (
	"fmt"
	"slices"
	"sync"

	"threepm/agent/api"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/spec"
)

// A trial is a reload of an app onto a definition that becomes the app's only
// once every row runs by it.
type trial struct {
	from, to *store.Definition
	ids      []int // the rows to reload; nil for all

	// The rest belongs to the loop.
	op      *operation
	app     *app
	rows    []*row
	rollout policy.Rollout
	outcome policy.Outcome
	done    chan struct{} // closed once there is an outcome
}

// sharing says of each app that runs whether its old and new incarnations can run
// side by side: they can if the agent holds their sockets, or they are workers
// that have bound none themselves. It runs in the loop.
func (s *Supervisor) sharing() map[string]bool {
	shares := map[string]bool{}
	for _, a := range s.apps {
		for _, r := range a.rows {
			worker := r.state.Current.Cluster && !r.state.Current.Exclusive
			if shared := worker || len(s.Sockets.Held(r.id)) > 0; shared || r.state.Running() {
				shares[a.Spec.Name] = shares[a.Spec.Name] || shared
			}
		}
	}
	return shares
}

// beginTrial sets a rollout going. It runs in the loop.
func (s *Supervisor) beginTrial(o *operation, a *app, t *trial) {
	t.op, t.app, t.done = o, a, make(chan struct{})
	t.rows = slices.DeleteFunc(slices.Clone(a.rows), func(r *row) bool { return t.ids != nil && !slices.Contains(t.ids, r.id) })
	o.rows = append(o.rows, t.rows...)
	if a.trial != nil {
		o.fail(t.rows[0], "is being reloaded by another command; wait for that to end", nil)
		return
	}
	a.trial, o.trials = t, append(o.trials, t)
	s.roll(t)
}

// roll takes a rollout on, now and after each step of the row whose turn it is.
func (s *Supervisor) roll(t *trial) {
	states := collect(t.rows, func(r *row) *policy.State { return &r.state })
	r := t.turn()
	r.watch(func() (done bool) {
		if t.outcome != policy.Pending {
			return true
		}
		outcome, reload := t.rollout.Advance(states)
		switch {
		case outcome != policy.Pending:
			t.decide(outcome)
		case reload: // a watcher runs within a step, and so cannot take one
			s.loop.post(func() { s.takeTurn(t) })
		case t.turn() != r:
			s.loop.post(func() { s.roll(t) })
		default:
			return false
		}
		return true
	})
}

// takeTurn reloads the row whose turn has come, unless the trial has ended meanwhile.
func (s *Supervisor) takeTurn(t *trial) {
	if t.outcome == policy.Pending {
		if t.turn().state.Current.Exclusive {
			t.op.notice(t.app.Spec.Name + " binds a Unix socket or an exclusive port itself, so for each worker that does, its reload is a restart")
		}
		t.turn().tried = true
		s.step(t.turn(), policy.Reload{})
		s.roll(t)
	}
}

func (t *trial) turn() *row { return t.rows[min(t.rollout.Row, len(t.rows)-1)] }

// decide gives the trial its outcome, unless it has one. A failure ends it at
// once, so that nothing more is spawned by its definition.
func (t *trial) decide(outcome policy.Outcome) {
	if t.outcome != policy.Pending {
		return
	}
	t.outcome = outcome
	if outcome != policy.Succeeded {
		t.app.endTrial()
		t.op.explain(t.turn(), outcome, "the reload failed, and the app keeps its spec: ")
	}
	close(t.done)
}

// specFor returns the spec by which to judge an event. Until it is replaced, an
// incarnation keeps the limits that it was started under.
func (r *row) specFor(event policy.Event) *spec.Spec {
	switch event.(type) {
	case policy.MemorySampled, policy.CPUSampled:
		if r.state.Other.Gen > r.state.Current.Gen {
			return &r.app.Spec
		}
	}
	return r.spec()
}

// conclude waits for o's rollouts, and makes the definitions that passed their apps'.
func (s *Supervisor) conclude(o *operation) {
	var all sync.WaitGroup
	for _, t := range o.trials {
		all.Go(func() {
			var err error
			var kept *operation
			if <-t.done; t.outcome == policy.Succeeded {
				kept, err = s.draftAndCommit(editing{settle: true}, func(d *draft) error { return d.accept(t) })
			}
			if kept != nil {
				kept.pending.Wait()
			}
			s.loop.call(func() {
				if t.app.trial == t {
					t.app.endTrial()
				}
				if t.outcome == policy.Interrupted && t.app.trial == nil {
					s.step(t.turn(), policy.Abandon{})
				}
				if err != nil {
					o.fail(t.rows[0], fmt.Sprintf("was reloaded, but keeps its spec: %v", err), nil)
				} else if kept != nil {
					o.absorb(kept)
				}
			})
		})
	}
	all.Wait()
}

func (a *app) endTrial() {
	t := a.trial
	if t == nil {
		return
	}
	a.trial = nil
	for _, r := range a.rows {
		r.tried = false
	}
	t.decide(policy.Interrupted)
}

func (o *operation) absorb(other *operation) {
	o.rows = append(o.rows, other.rows...)
	o.result.Changes = append(o.result.Changes, other.result.Changes...)
	o.result.Failures = append(o.result.Failures, other.result.Failures...)
}

// Scale changes how many rows an app has.
func (s *Supervisor) Scale(request api.ScaleRequest) (api.Result, error) {
	return s.edit(editing{}, func(d *draft) error {
		selected, err := s.selection([]string{request.Target})
		for _, part := range selected {
			if err := d.rescale(part.name, request); err != nil {
				return invalid(part.name, err)
			}
		}
		return err
	})
}
