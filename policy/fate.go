package policy

import (
	"slices"

	"threepm/policy/spec"
)

// A Fate is what becomes of a row if no command comes. `3pm runtime` takes
// the greatest fate among its rows, and exits unless that is [Ongoing].
type Fate int

// The fates.
const (
	Finished Fate = iota // it has done its work, or was stopped, or was never to start
	Failed               // for good
	Ongoing              // it runs, or will again
)

// Fate returns what becomes of the row under its spec.
func (s *State) Fate(of *spec.Spec) Fate {
	triggered := of.CronRestart != "" || len(of.Watch) > 0
	switch {
	case s.Running(), s.RespawnAt != 0:
		return Ongoing
	case s.Awaiting && s.Order.Wait == WaitForUser:
		return Failed // should the awaited app still run, its own fate is Ongoing, which is greater
	case s.Awaiting, triggered && s.triggerable():
		return Ongoing
	case s.GaveUp, !s.Dormant && s.endedBadly(of):
		return Failed
	default:
		return Finished
	}
}

// triggerable reports whether a schedule or a changed file may start the row.
func (s *State) triggerable() bool { return !s.Dormant && (s.Wanted || s.Gen > 0) }

// endedBadly judges the last incarnation of a row that rests of its own accord.
func (s *State) endedBadly(of *spec.Spec) bool {
	exit := s.LastEnding.Exit
	switch {
	case s.Gen == 0:
		return false
	case s.LastFailure.Gen == s.Gen, s.LastEnding.Cause.Reason != ReasonExit, exit.Signal != 0:
		return true
	default:
		return exit.Code != 0 && !slices.Contains(of.StopExitCodes, exit.Code)
	}
}
