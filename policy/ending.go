package policy

import (
	"fmt"
	"strings"
	"syscall"
	"time"
	"unicode"

	"threepm/policy/spec"
)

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
	ReasonUnready  Reason = "unready"  // it was a replacement, and did not become ready
	ReasonUser     Reason = "user"     // a command ended it
	ReasonShutdown Reason = "shutdown" // the agent shut down
)

// A Cause is why an incarnation ends.
type Cause struct {
	Reason Reason `json:"reason"`
	// Uptime is counted from going online to the cause, not to the exit.
	Uptime time.Duration `json:"uptime,omitzero"`
	// Figure is what a guard saw above Limit, in bytes or percent.
	Figure float64 `json:"figure,omitzero"`
	Limit  float64 `json:"limit,omitzero"`
	// Detail is a few words more: the heaviest member, what a health check said, which file changed.
	Detail string `json:"detail,omitzero"`
}

// An Ending is how an incarnation ended.
type Ending struct {
	Gen   uint64 `json:"gen"`
	Cause Cause  `json:"cause"`
	Exit  Exit   `json:"exit"`
}

// An Exit is a leader's wait status. Code means something only when the other
// two are zero.
type Exit struct {
	Code   int            `json:"code,omitzero"`
	Signal syscall.Signal `json:"signal,omitzero"`
	// Unknown is for an adopted leader whose status the kernel cannot give.
	Unknown bool `json:"unknown,omitzero"`
}

func (e Exit) String() string {
	switch {
	case e.Unknown:
		return "status unknown"
	case e.Signal != 0:
		return fmt.Sprintf("signal %d (%s)", int(e.Signal), spec.Signal(e.Signal))
	default:
		return fmt.Sprintf("code %d", e.Code)
	}
}

func (c Cause) String() string {
	switch {
	case c.Detail == "":
		return c.headline()
	case c.Limit > 0:
		return c.headline() + "; " + c.Detail
	default:
		return c.headline() + ": " + c.Detail
	}
}

func (c Cause) headline() string {
	switch c.Reason {
	case ReasonMemory:
		figure, limit := spec.Size(c.Figure), spec.Size(c.Limit)
		if figure.Rounded() == limit.Rounded() {
			return "memory just over " + limit.Rounded()
		}
		return fmt.Sprintf("memory %s > %s", figure.Rounded(), limit.Rounded())
	case ReasonCPU:
		return fmt.Sprintf("cpu %.1f%% > %s%%", c.Figure, spec.Percent(c.Limit))
	case ReasonOOM:
		if c.Limit > 0 {
			return "oom at a limit of " + spec.Size(c.Limit).Rounded()
		}
		return "oom"
	case ReasonUnready:
		if c.Detail != "" {
			return "not ready"
		}
		return "not ready within reload_timeout"
	default:
		return string(c.Reason)
	}
}

// clip makes an app's own text fit for [Cause.Detail], which is saved with the
// state and shown on terminals: it drops control characters and keeps the end.
func clip(detail string) string {
	const most = 80
	detail = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(detail, " "), unicode.IsControl), " ")
	if len(detail) <= most {
		return detail
	}
	return "…" + strings.ToValidUTF8(detail[len(detail)-most:], "")
}
