package render

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"threepm/agent/api"
	"threepm/policy"
	"threepm/policy/spec"
)

// Endings tells how incarnations ended, each with its last lines of standard error.
func (s Screen) Endings(endings []api.Ending) []byte {
	var out bytes.Buffer
	for _, ending := range endings {
		cause, colour, when := ending.Cause, Red, "after "+lifetime(ending.UptimeMS)
		if ending.NeverReady {
			when = lifetime(ending.LifetimeMS) + " after its spawn, without ever being ready"
		}
		switch status := statusText(&ending.Exit); ending.Reason {
		case api.ReasonSpawn:
		case policy.ReasonExit:
			cause = fmt.Sprintf("exited with %s %s", status, when) + strings.TrimPrefix(cause, string(policy.ReasonExit))
		case policy.ReasonUser, policy.ReasonShutdown, policy.ReasonReload, policy.ReasonWatch, policy.ReasonCron:
			colour = ""
			fallthrough
		default:
			cause += fmt.Sprintf("; ended with %s %s", status, when)
		}
		if ending.Replacement {
			cause = "a reload's replacement, which never took over: " + cause
		}
		fmt.Fprintf(&out, "%s  %s\n", s.heading(ending.Time, ending.ID, ending.Name), s.Paint(colour, Escape(cause)))
		for _, line := range ending.Stderr {
			fmt.Fprintf(&out, "  | %s\n", Escape(strings.ReplaceAll(line, "\t", "    ")))
		}
	}
	return out.Bytes()
}

// Event draws an event on one line.
func (s Screen) Event(event api.Event) []byte {
	line := fmt.Appendf(nil, "%s  %s", s.heading(event.Time, event.ID, event.Name), Escape(string(event.Event)))
	if detail := eventDetail(event); detail != "" {
		line = fmt.Appendf(line, ": %s", Escape(detail))
	}
	return append(line, '\n')
}

// eventDetail is an event's message, less the words that its name has said.
func eventDetail(event api.Event) string {
	said, detail := string(event.Event), event.Message
	switch event.Event {
	case policy.MilestoneStart:
		said = "started,"
	case policy.MilestoneSpawnFailed:
		said = "cannot start:"
	case policy.MilestoneTrip:
		said = "tripped its guard:"
	case policy.MilestoneExit:
		said, detail = "exited with", strings.Replace(detail, "(exit, ", "(", 1)
	case policy.MilestoneRestart:
		said = "restarts"
	case policy.MilestoneErrored:
		said = "errored, and is"
	default:
	}
	return strings.TrimSpace(strings.TrimPrefix(detail, said))
}

func (s Screen) heading(at time.Time, id int, name string) string {
	return s.Paint(Dim, at.Local().Format(time.DateTime)) + "  " + s.Paint(Bold, fmt.Sprintf("%d|%s", id, Escape(name)))
}

// lifetime is uptime with the precision that a crash at start calls for.
func lifetime(ms int64) string {
	if d := time.Duration(ms) * time.Millisecond; d < 10*time.Second {
		return d.String()
	}
	return uptime(ms)
}

// statusText words a leader's wait status.
func statusText(exit *api.Exit) string {
	switch {
	case exit.Signal != nil:
		return fmt.Sprintf("signal %d (%s)", *exit.Signal, spec.Signal(*exit.Signal))
	case exit.Code != nil:
		return fmt.Sprintf("code %d", *exit.Code)
	}
	return "unknown status"
}
