// Package policy owns every decision about a row: when it spawns, stops, trips
// a guard, backs off or gives up.
//
// It is pure. [Step] takes a spec, a state, an event and the time, and returns
// the next state and the effects that its caller must carry out. It reads no
// clock and sets no timer: [State.Deadline] says when it next wants a [Tick].
package policy

import (
	"slices"
	"time"
)

// Time is a reading of the host's monotonic clock, in nanoseconds. It is never
// zero, and means the same to every agent until the host reboots.
type Time int64

// Add returns the time d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns how long after u it is at t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// State is all that the policy knows of a row. The zero value is a row that
// has never run. It is comparable, and survives a trip through JSON.
type State struct {
	// Wanted is whether the next boot should start the row.
	Wanted bool `json:"wanted,omitzero"`
	// Gen is the number of the latest incarnation.
	Gen uint64 `json:"gen,omitzero"`
	// Current is the incarnation that runs; its Gen is 0 when none does.
	Current Incarnation `json:"current,omitzero"`
	// Other is a reload's second incarnation: first the replacement and then,
	// once the two have changed places, the one that it replaced.
	Other Incarnation `json:"other,omitzero"`
	// Heir is set by a reload that had to stop Current first.
	Heir Heir `json:"heir,omitzero"`
	// Then is what follows Current, once its end has begun.
	Then Sequel `json:"then,omitzero"`
	// RespawnAt is set while the row is waiting to restart.
	RespawnAt Time `json:"respawn_at,omitzero"`
	// GaveUp is set while the row is errored.
	GaveUp bool `json:"gave_up,omitzero"`
	// Dormant says that only a command starts the row: no schedule, no changed file.
	Dormant bool `json:"dormant,omitzero"`
	// Awaiting is set while a start waits for Order.Wait to end.
	Awaiting bool  `json:"awaiting,omitzero"`
	Order    Order `json:"order,omitzero"`

	Restarts int `json:"restarts,omitzero"`
	// OOMKills counts the incarnations that the kernel ended for want of memory.
	OOMKills int `json:"oom_kills,omitzero"`
	// Unstable counts the unstable runs in a row: the spent part of the budget.
	Unstable int `json:"unstable,omitzero"`
	// Backoff is the next wait of the series.
	Backoff time.Duration `json:"backoff,omitzero"`

	// LastEnding is of the latest incarnation that ran and is over.
	LastEnding Ending `json:"last_ending,omitzero"`
	// LastFailure is of the latest spawn, if that failed.
	LastFailure SpawnFailed `json:"last_failure,omitzero"`
}

// An Incarnation is one spawn of a row.
type Incarnation struct {
	Gen       uint64 `json:"gen"`
	Phase     Phase  `json:"phase"`
	SpawnedAt Time   `json:"spawned_at,omitzero"`
	OnlineAt  Time   `json:"online_at,omitzero"`
	// Deadline, if set, is when the phase is over.
	Deadline Time `json:"deadline,omitzero"`

	// Cluster says that it is a worker, which gets its sockets from the agent.
	Cluster bool `json:"cluster,omitzero"`
	// Exclusive says that it holds an address that a second incarnation could not bind.
	Exclusive bool `json:"exclusive,omitzero"`
	// Standby says that it must not accept connections yet.
	Standby bool `json:"standby,omitzero"`
	// What it has done toward being ready.
	SaidReady bool `json:"said_ready,omitzero"`
	Listening bool `json:"listening,omitzero"`
	Healthy   bool `json:"healthy,omitzero"`
	// Presumed says that SaidReady is set only because listen_timeout has passed.
	Presumed bool `json:"presumed,omitzero"`
	// Failures counts the health checks that it has failed in a row.
	Failures int `json:"failures,omitzero"`
	// These are set while a figure is above its limit, to when that began.
	MemoryOver Time `json:"memory_over,omitzero"`
	CPUOver    Time `json:"cpu_over,omitzero"`

	// Cause is set once the incarnation's end has begun.
	Cause Cause `json:"cause,omitzero"`
	// Exited is set once the leader has gone, and Exit then says how.
	Exited bool `json:"exited,omitzero"`
	Exit   Exit `json:"exit,omitzero"`
}

// An Heir is the incarnation that follows a worker which a reload could only
// restart. It must become ready as a replacement must, or the reload would go on
// to take every worker down.
type Heir struct {
	Gen        uint64 `json:"gen"`
	MustListen bool   `json:"must_listen,omitzero"`
}

// A Phase is a stage in an incarnation's life. They come in this order.
type Phase string

// The phases.
const (
	Spawning   Phase = "spawning"   // there is no process yet
	Starting   Phase = "starting"   // it has not said that it is ready
	Settling   Phase = "settling"   // it is online, but has not outlived min_uptime
	Settled    Phase = "settled"    // it is online, and has
	Outlasting Phase = "outlasting" // its stop waits for those of the apps that need it
	Draining   Phase = "draining"   // it finishes its requests
	Signalled  Phase = "signalled"  // it has had kill_signal
	Killed     Phase = "killed"     // it has had SIGKILL
)

// A Sequel is what a row does after an incarnation.
type Sequel string

// The sequels.
const (
	ThenRest    Sequel = "rest"
	ThenRestart Sequel = "restart" // at once, outside the budget
	ThenRecover Sequel = "recover" // within the budget, after the delay
)

// Running reports whether the row has an incarnation.
func (s *State) Running() bool { return s.Current.Gen != 0 || s.Other.Gen != 0 }

// Incarnations returns those that the row has.
func (s *State) Incarnations() []Incarnation {
	return slices.DeleteFunc([]Incarnation{s.Current, s.Other}, func(i Incarnation) bool { return i.Gen == 0 })
}

// Standby reports whether an incarnation is to be spawned without accepting connections.
func (s *State) Standby(gen uint64) bool {
	i := s.incarnation(gen)
	return i != nil && i.Standby
}

// CalledOff reports whether an incarnation's end began before its spawn did.
func (s *State) CalledOff(gen uint64) bool {
	i := s.incarnation(gen)
	return i != nil && i.Phase == Spawning && i.ending()
}

// incarnation finds the one that an event is about, or nil if it is stale.
func (s *State) incarnation(gen uint64) *Incarnation {
	switch gen {
	case 0:
		return nil
	case s.Current.Gen:
		return &s.Current
	case s.Other.Gen:
		return &s.Other
	}
	return nil
}

// Deadline returns when the row next needs a [Tick], or zero for never.
func (s *State) Deadline() Time { return earliest(s.Current.Deadline, s.Other.Deadline, s.RespawnAt) }

func earliest(times ...Time) Time {
	var first Time
	for _, t := range times {
		if t != 0 && (first == 0 || t < first) {
			first = t
		}
	}
	return first
}

// Uptime returns how long the incarnation has been online.
func (i *Incarnation) Uptime(now Time) time.Duration {
	if i.OnlineAt == 0 {
		return 0
	}
	return now.Sub(i.OnlineAt)
}

func (i *Incarnation) online() bool { return i.Phase == Settling || i.Phase == Settled }
func (i *Incarnation) ending() bool { return i.Cause.Reason != "" }
