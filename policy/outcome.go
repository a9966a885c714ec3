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
	Blocked             // it waits for an app that only a user can start
)

// StartOutcome judges a start whose incarnation is gen or a later one. Ask
// after every step, as the next may hide what this one shows.
func (s *State) StartOutcome(gen uint64, settle bool) Outcome {
	reason := s.LastEnding.Cause.Reason
	switch {
	case s.LastFailure.Gen >= gen:
		return NotSpawned
	case s.Current.Gen >= gen && (s.Current.Phase == Settled || !settle && s.Current.underWay()):
		return Succeeded
	case s.LastEnding.Gen >= gen && reason != ReasonUser && reason != ReasonShutdown:
		return EndedEarly
	case s.Awaiting && !settle && s.Order.Wait > WaitBriefly:
		return Succeeded
	case s.Awaiting && s.Order.Wait == WaitForUser:
		return Blocked
	case s.Status() == Stopped, s.Status() == Errored:
		return Interrupted
	default:
		return Pending
	}
}

// underWay reports whether a start has come far enough for a caller who does
// not wait. A worker's includes binding its port.
func (i *Incarnation) underWay() bool {
	return i.Phase != Spawning && (!i.Cluster || i.Listening || i.Phase == Starting && i.Deadline == 0)
}
