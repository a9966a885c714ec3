package supervisor

import (
	"slices"
	"time"

	"threepm/agent/api"
	"threepm/policy"
)

// Fate returns the greatest of the rows' fates, and the apps that have failed
// for good. It may change whenever [Supervisor.Stirred] receives.
func (s *Supervisor) Fate() (fate policy.Fate, failed []string) {
	s.loop.call(func() {
		for _, r := range s.rows {
			own := r.state.Fate(r.spec())
			if fate = max(fate, own); own == policy.Failed {
				failed = append(failed, r.spec().Name)
			}
		}
	})
	slices.Sort(failed)
	return fate, slices.Compact(failed)
}

// Vacant reports whether no row has a process.
func (s *Supervisor) Vacant() bool {
	vacant := true
	s.loop.call(func() {
		for _, r := range s.rows {
			vacant = vacant && !slices.ContainsFunc(r.incarnations, func(i *incarnation) bool { return i.process != nil })
		}
	})
	return vacant
}

// lastFlush is how long past kill_timeout a runtime that stops waits for an app's output.
const lastFlush = 2 * time.Second

// boundLastFlush keeps a stalled reader from holding up a row's stop, and those
// that come after it: an incarnation is vacated only once its output is written.
func (s *Supervisor) boundLastFlush(r *row) {
	r.watch(func() bool {
		for _, dead := range []policy.Incarnation{r.state.Current, r.state.Other} {
			if dead.Phase != policy.Killed || !dead.Exited {
				continue
			}
			time.AfterFunc(lastFlush, func() {
				s.loop.post(func() {
					if i := r.incarnation(dead.Gen); i != nil {
						s.drop(r, i)
						s.step(r, policy.Vacated{Gen: dead.Gen})
					}
				})
			})
		}
		return !r.state.Running()
	})
}

func refuseSnapshots() (api.Result, error) {
	return api.Result{}, api.Errorf(api.KindInvalid, "3pm runtime neither saves nor restores apps; put them in the file that it is started with")
}
