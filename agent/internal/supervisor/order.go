package supervisor

import (
	"cmp"
	"slices"

	"threepm/policy"
)

// links are an app's place among those that depend on each other.
type links struct {
	needs, neededBy []*app
	depth           int
	order           policy.Order // as its rows were last told
}

// link rebuilds every app's links from depends_on. A name that has left the
// list holds nobody up.
func (s *Supervisor) link() {
	needs, byName := map[string][]string{}, map[string]*app{}
	var linked []*app
	for _, a := range s.apps {
		if len(a.Spec.DependsOn) > 0 {
			needs[a.Spec.Name] = a.Spec.DependsOn
		}
		if len(a.needs)+len(a.neededBy) > 0 {
			a.needs, a.neededBy, a.depth, linked = nil, nil, 0, append(linked, a)
		}
	}
	if depths, err := policy.Depths(needs); err != nil { // only a list that was edited by hand has one
		s.notices = append(s.notices, err.Error())
	} else if len(needs) > 0 {
		for _, a := range s.apps {
			byName[a.Spec.Name], a.depth = a, depths[a.Spec.Name]
		}
		for _, a := range s.apps {
			for _, name := range a.Spec.DependsOn {
				if need := byName[name]; need != nil {
					a.needs, need.neededBy, linked = append(a.needs, need), append(need.neededBy, a), append(linked, a, need)
				}
			}
		}
	}
	slices.SortStableFunc(linked, func(a, b *app) int { return a.depth - b.depth })
	for _, a := range linked {
		s.tellOrder(a, true)
	}
	for _, r := range s.rows {
		s.unlink(r)
	}
}

// unlink lets a retired row that no link reaches any more go on with its stop.
func (s *Supervisor) unlink(r *row) {
	if r.gone != nil {
		s.step(r, policy.Order{})
	}
}

// reorder tells an app's neighbours what a change in it means for them.
func (s *Supervisor) reorder(a *app) {
	for _, neighbour := range slices.Concat(a.needs, a.neededBy) {
		s.tellOrder(neighbour, false)
	}
}

func (s *Supervisor) tellOrder(a *app, rowsAreNew bool) {
	var order policy.Order
	for _, need := range a.needs {
		order.Wait = max(order.Wait, need.readiness())
	}
	for _, other := range a.neededBy {
		order.Needed = order.Needed || slices.ContainsFunc(other.rows, func(r *row) bool { return r.state.Leaving() })
	}
	if order == a.order && !rowsAreNew {
		return
	}
	a.order = order
	for _, r := range a.rows {
		s.step(r, a.order) // a step may have come back here, and changed it
	}
}

func (a *app) readiness() policy.Wait {
	wait, listed := policy.WaitForUser, false
	for _, r := range a.rows {
		if r.gone == nil {
			wait, listed = min(wait, r.state.Readiness(r.spec())), true
		}
	}
	if !listed {
		return policy.NoWait
	}
	return wait
}

func (r *row) waitingFor() []string {
	if !r.state.Awaiting {
		return nil
	}
	return r.app.heldUpBy(policy.WaitBriefly)
}

// heldUpBy names the dependencies that are at least so far from ready.
func (a *app) heldUpBy(least policy.Wait) (names []string) {
	for _, need := range a.needs {
		if need.readiness() >= least {
			names = append(names, need.Spec.Name)
		}
	}
	return names
}

// inOrder sorts the rows of one command so that each hears of the others in
// time: those that run from the top of the chain down, then the rest from its foot up.
func inOrder(rows []*row) []*row {
	rank := func(r *row) int {
		if r.state.Running() || r.state.Awaiting {
			return -1 - r.app.depth
		}
		return r.app.depth
	}
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Or(rank(a)-rank(b), a.id-b.id) })
	return rows
}
