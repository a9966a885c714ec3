package procfs

import "time"

// Tick is the unit of start times, and the grain of [Stat.Reaped].
const Tick = 10 * time.Millisecond

// Stat is one reading of a process.
type Stat struct {
	Identity
	PPID    int
	Group   int
	Session int
	// Zombie is set once every thread has exited.
	Zombie bool
	// Reaped is the CPU time of the children that the process has waited for.
	// A child's whole life is added at once, at the wait.
	Reaped time.Duration
	// Resident is the resident set in bytes, from counters that each CPU
	// updates in batches. [Reader.Resident] is exact.
	Resident int64
}

// MaxCommand is the most bytes of a command line that are read.
const MaxCommand = 1024
