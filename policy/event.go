package policy

import (
	"time"
)

// An Event is something that happened to a row. One about an incarnation
// carries its Gen, and is dropped if that incarnation is over.
type Event interface{ apply(*step) }

// What users and the agent ask of a row.
type (
	// Start runs the row unless it runs.
	Start struct{}
	// Restart ends the row's incarnation, if any, and starts a new series.
	Restart struct{ Reason Reason }
	// Reload replaces the row's incarnation once the next one has settled.
	Reload struct{}
	// Abandon ends the replacement of a reload that was called off.
	Abandon struct{}
	// Enlist makes a row wanted without running it: its schedule will.
	Enlist struct{}
	// Trigger is a Restart by a schedule or a changed file, which leaves alone a
	// row that the user stopped.
	Trigger struct {
		Reason Reason
		Detail string
	}
	// Stop ends the row's incarnation and leaves the row unwanted.
	Stop struct{}
	// Shutdown is a Stop that does not change what the next boot starts.
	Shutdown struct{}
	// Reset clears the counters.
	Reset struct{}
	// Tick says that the time may have reached [State.Deadline].
	Tick struct{}
)

// What an incarnation's processes do.
type (
	// Spawned says that the leader runs.
	Spawned struct {
		Gen     uint64
		Cluster bool
	}
	// SpawnFailed says that nothing was started, and why.
	SpawnFailed struct {
		Gen   uint64 `json:"gen"`
		Error string `json:"error"`
	}
	// SpawnSkipped answers the Spawn of an incarnation that was called off first.
	SpawnSkipped struct{ Gen uint64 }
	// Ready is the app's message that it is ready.
	Ready struct{ Gen uint64 }
	// Listening says that a worker has been given a socket.
	Listening struct{ Gen uint64 }
	// Bound says that a worker has bound an address itself.
	Bound struct{ Gen uint64 }
	// ListenFailed says why a worker could not be given one.
	ListenFailed SpawnFailed
	// Drained says that a worker has no connection left.
	Drained struct{ Gen uint64 }
	// Probed gives the result of a health check.
	Probed struct {
		Gen   uint64
		Fault string // empty for a pass
	}
	// Exited says that the leader has gone.
	Exited struct {
		Gen  uint64
		Exit Exit
		OOM  bool // the kernel killed in its leaf for want of memory
	}
	// Vacated follows Exited once nothing that a stop reaches is left.
	Vacated struct{ Gen uint64 }
	// MemorySampled gives resident bytes.
	MemorySampled struct {
		Gen          uint64
		Tree, Leader int64
		Period       time.Duration // between samples
		Heaviest     string        // describes the largest member, for the trip's message
	}
	// CPUSampled gives percentages of one core.
	CPUSampled struct {
		Gen          uint64
		Tree, Leader float64
		Period       time.Duration
		Heaviest     string
		// Capped says that a cpu.max that was read back is in force.
		Capped bool
	}
)
