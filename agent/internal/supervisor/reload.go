package supervisor

import (
	"fmt"
	"slices"
	"sync"

	"threepm/agent/api"
	"threepm/agent/internal/store"
	"threepm/policy"
)

// A trial is a reload of an app onto a definition that becomes the app's only
// once every row runs by it.
type trial struct {
	from, to *store.Definition
	ids      []int // the rows to reload; nil for all

	// The rest belongs to the loop.
	app     *app
	rows    []*row
	rollout policy.Rollout
	done    chan policy.Outcome
}

// sharing returns the names of the apps that the agent holds sockets for. It runs in the loop.
func (s *Supervisor) sharing() map[string]bool {
	names := map[string]bool{}
	for _, r := range s.rows {
		if r.gone == nil && len(s.Sockets.Held(r.id)) > 0 {
			names[r.app.Spec.Name] = true
		}
	}
	return names
}

// beginTrial sets a rollout going. It runs in the loop.
func (s *Supervisor) beginTrial(o *operation, a *app, t *trial) {
	t.app, t.done = a, make(chan policy.Outcome, 1)
	t.rows = slices.DeleteFunc(slices.Clone(a.rows), func(r *row) bool { return t.ids != nil && !slices.Contains(t.ids, r.id) })
	o.rows = append(o.rows, t.rows...)
	if a.trial != nil {
		o.fail(t.rows[0], "is being reloaded by another command; wait for that to end", nil)
		return
	}
	a.trial, o.trials = t, append(o.trials, t)
	s.roll(o, t)
}

// roll takes a rollout on, now and after each step of the row whose turn it is.
func (s *Supervisor) roll(o *operation, t *trial) {
	states := collect(t.rows, func(r *row) *policy.State { return &r.state })
	turn := t.rollout.Row
	t.rows[turn].watch(func() bool {
		outcome, reload := t.rollout.Advance(states)
		if t.app.trial != t {
			outcome = policy.Interrupted
		}
		r := t.rows[min(t.rollout.Row, len(t.rows)-1)]
		switch {
		case outcome != policy.Pending:
			o.explain(r, outcome, "the reload failed, and the app keeps its spec: ")
			t.done <- outcome
		case reload || t.rollout.Row != turn:
			s.loop.post(func() { // not within another step
				if reload && t.app.trial == t && r.gone == nil && !s.closing {
					r.tried = true
					s.step(r, policy.Reload{})
				}
				s.roll(o, t)
			})
		default:
			return false
		}
		return true
	})
}

// conclude waits for o's rollouts, and makes the definitions that passed their apps'.
func (s *Supervisor) conclude(o *operation) {
	var all sync.WaitGroup
	for _, t := range o.trials {
		all.Go(func() {
			var err error
			var kept *operation
			if <-t.done == policy.Succeeded {
				kept, err = s.draftAndCommit(editing{settle: true}, func(d *draft) error { return d.accept(t) })
			}
			if kept != nil {
				kept.pending.Wait()
			}
			s.loop.call(func() {
				if t.app.trial == t {
					t.app.endTrial()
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
	if a.trial == nil {
		return
	}
	a.trial = nil
	for _, r := range a.rows {
		r.tried = false
	}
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
