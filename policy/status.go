package policy

// Status is what a row is doing, in the user's words.
type Status string

// The statuses.
const (
	Launching      Status = "launching"
	Online         Status = "online"
	Stopping       Status = "stopping"
	Stopped        Status = "stopped"
	WaitingRestart Status = "waiting restart"
	Errored        Status = "errored"
)

// Statuses lists every status.
func Statuses() []Status {
	return []Status{Online, Launching, Stopping, WaitingRestart, Errored, Stopped}
}

// Status returns the row's status.
func (s *State) Status() Status {
	switch s.Current.Phase {
	case Spawning, Starting:
		return Launching
	case Settling, Settled:
		return Online
	case Outlasting, Draining, Signalled, Killed:
		return Stopping
	}
	switch {
	case s.Awaiting:
		return Launching
	case s.RespawnAt != 0:
		return WaitingRestart
	case s.Other.Gen != 0:
		return Stopping
	case s.GaveUp:
		return Errored
	default:
		return Stopped
	}
}
