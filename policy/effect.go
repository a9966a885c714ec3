package policy

import (
	"syscall"
	"time"
)

// An Effect is work that [Step] asks of its caller.
type Effect interface{ effect() }

// The effects.
type (
	// Spawn starts an incarnation. Spawned, SpawnFailed or SpawnSkipped must follow.
	Spawn struct{ Gen uint64 }
	// Signal sends a signal to an incarnation's process group.
	Signal struct {
		Gen    uint64
		Signal syscall.Signal
	}
	// Tell sends a word on an incarnation's channel.
	Tell struct {
		Gen  uint64
		Word Word
	}
	// Announce tells whoever listens of a milestone.
	Announce struct {
		Milestone Milestone
		Gen       uint64
		Cause     Cause // for a trip, an exit and a restart
		Exit      Exit  // for an exit
		Life      Life  // for an exit and a failed spawn
	}
)

func (Spawn) effect()    {}
func (Signal) effect()   {}
func (Tell) effect()     {}
func (Announce) effect() {}

// A Life sums up an incarnation that is over.
type Life struct {
	Span        time.Duration // from its spawn until it was gone
	NeverReady  bool
	Replacement bool // a reload made it, and it never took over
	Restarted   bool // the next one follows on purpose
}

// A Word is something that the agent says to an app.
type Word string

// The words.
const (
	WordServe    Word = "serve"    // accept connections
	WordDrain    Word = "drain"    // accept no more, and answer Drained once none is left
	WordShutdown Word = "shutdown" // what kill_signal would say
)

// A Milestone is an event in the user's sense: one that is logged.
type Milestone string

// The milestones.
const (
	MilestoneStart       Milestone = "start"
	MilestoneSpawnFailed Milestone = "spawn-failed"
	MilestoneOnline      Milestone = "online"
	MilestoneTrip        Milestone = "trip"
	MilestoneExit        Milestone = "exit"
	MilestoneRestart     Milestone = "restart"
	MilestoneStop        Milestone = "stop"
	MilestoneErrored     Milestone = "errored"
)
