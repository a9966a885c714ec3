package policy

// An Outcome is how far a row has come with a start that somebody awaits.
type Outcome int

// The outcomes.
const (
	Pending     Outcome = iota
	Succeeded           // it was spawned or, if that was asked, has settled
	NotSpawned          // see LastFailure
	EndedEarly          // see LastEnding
	Interrupted         // another command stopped the row
)

// StartOutcome judges a start whose incarnation is gen or a later one. Ask
// after every step, as the next may hide what this one shows.
func (s *State) StartOutcome(gen uint64, settle bool) Outcome {
	ended := s.LastEnding.Gen >= gen
	switch {
	case s.LastFailure.Gen >= gen:
		return NotSpawned
	case s.Current.Gen >= gen && (s.Current.Phase == Settled || !settle && s.Current.Phase != Spawning):
		return Succeeded
	case ended && s.LastEnding.Cause.Reason != ReasonUser && s.LastEnding.Cause.Reason != ReasonShutdown:
		return EndedEarly
	case s.Status() == Stopped:
		return Interrupted
	default:
		return Pending
	}
}
