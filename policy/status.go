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

// Reason says why an incarnation ended.
type Reason string

// The reasons.
const (
	ReasonExit     Reason = "exit"     // of its own accord
	ReasonMemory   Reason = "memory"   // the memory guard tripped
	ReasonCPU      Reason = "cpu"      // the CPU guard tripped
	ReasonOOM      Reason = "oom"      // the kernel killed it for memory
	ReasonHealth   Reason = "health"   // it failed its health check
	ReasonWatch    Reason = "watch"    // a file changed
	ReasonCron     Reason = "cron"     // its schedule came round
	ReasonReload   Reason = "reload"   // a replacement took over
	ReasonUnready  Reason = "unready"  // it was a replacement, and not ready in time
	ReasonUser     Reason = "user"     // a command ended it
	ReasonShutdown Reason = "shutdown" // the agent shut down
)
