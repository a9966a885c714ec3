package policy

// An Outcome is how far a row has come with a start that somebody awaits.
type Outcome int

// The outcomes.
const (
	Pending     Outcome = iota
	Succeeded           // it has reached its goal, or was a job and has done it
	NotSpawned          // see LastFailure
	EndedEarly          // see LastEnding
	Interrupted         // another command stopped the row
	Blocked             // it waits for an app that only a user can start
)

// A Goal is how far a start must come for its caller.
type Goal int

// The goals.
const (
	GoalUnderWay  Goal = iota // it has been spawned and, if it is a worker, has its port
	GoalSaidReady             // it has also said that it is ready, or listen_timeout has passed
	GoalSettled               // it is online, and has outlived min_uptime
)

// StartOutcome judges a start whose incarnation is gen or a later one. Ask
// after every step, as the next may hide what this one shows.
func (s *State) StartOutcome(gen uint64, goal Goal) Outcome {
	reason := s.LastEnding.Cause.Reason
	switch {
	case s.LastFailure.Gen >= gen:
		return NotSpawned
	case s.Current.Gen >= gen && s.Current.reached(goal):
		return Succeeded
	case s.Gen >= gen && s.Status() == Stopped && s.done():
		return Succeeded
	case s.LastEnding.Gen >= gen && reason != ReasonUser && reason != ReasonShutdown:
		return EndedEarly
	case s.Awaiting && goal != GoalSettled && s.Order.Wait > WaitBriefly:
		return Succeeded
	case s.Awaiting && s.Order.Wait == WaitForUser:
		return Blocked
	case s.Status() == Stopped, s.Status() == Errored:
		return Interrupted
	default:
		return Pending
	}
}

func (i *Incarnation) reached(goal Goal) bool {
	switch {
	case i.Phase == Settled:
		return true
	case i.Phase == Spawning, goal == GoalSettled, goal == GoalSaidReady && !i.SaidReady:
		return false
	}
	pastListenTimeout := i.Phase == Starting && i.Deadline == 0
	return !i.Cluster || i.Listening || pastListenTimeout
}
