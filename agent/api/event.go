package api

import (
	"time"

	"threepm/policy"
)

// An Event is a milestone in a row's life.
type Event struct {
	Time  time.Time        `json:"time"`
	Event policy.Milestone `json:"event"`
	ID    int              `json:"id"`
	Name  string           `json:"name"`
	Gen   uint64           `json:"gen"`
	PID   int              `json:"pid,omitempty"`
	// Reason is set for a trip, an exit and a restart, and Exit for an exit.
	Reason  policy.Reason `json:"reason,omitempty"`
	Exit    *Exit         `json:"exit,omitempty"`
	Message string        `json:"message"` // all of it in words
}

// ReasonSpawn stands for the reason of an incarnation that never ran.
const ReasonSpawn policy.Reason = "spawn"

// An Ending is how one incarnation ended, or failed to begin.
type Ending struct {
	Time     time.Time `json:"time"`
	ID       int       `json:"id"`
	Name     string    `json:"name"`
	Gen      uint64    `json:"gen"`
	UptimeMS int64     `json:"uptime_ms"` // when its end began
	// LifetimeMS runs from its spawn until it was gone. NeverReady says that none of it was uptime.
	LifetimeMS int64 `json:"lifetime_ms"`
	NeverReady bool  `json:"never_ready,omitempty"`
	// Replacement says that a reload made it, and that it never took over from the one before.
	Replacement bool `json:"replacement,omitempty"`
	Exit
	// Cause is the reason in words, with a guard's figures and the heaviest member.
	Cause string `json:"cause"`
	// Figure is what a guard saw above Limit, in bytes or percent.
	Figure float64  `json:"figure,omitempty"`
	Limit  float64  `json:"limit,omitempty"`
	Stderr []string `json:"stderr"` // its last lines
}

// A History is up to an hour of what a row's guards judge.
type History struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	StepMS int64  `json:"step_ms"`
	// The peak of each step, oldest first and up to now. Where the row did not
	// run, both are 0.
	MemoryBytes []int64   `json:"memory_bytes"`
	CPUPercent  []float64 `json:"cpu_percent"`
	// TimeLeftMS is how long until memory passes its limit, if it grows steadily.
	TimeLeftMS *int64 `json:"time_left_ms"`
}
