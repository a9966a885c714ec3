package supervisor

import (
	"slices"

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

func refuseSnapshots() (api.Result, error) {
	return api.Result{}, api.Errorf(api.KindInvalid, "3pm runtime neither saves nor restores apps; put them in the file that it is started with")
}
