package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"threepm/agent/api"
	"threepm/policy"
)

// maxUnlogged bounds what waits for a log that has stalled.
const maxUnlogged = 4096

const presumedReady = "counts as online, though it did not say ready within listen_timeout; raise that if the app needs longer"

// announce tells the log, the followers and the book of a milestone.
func (s *Supervisor) announce(r *row, a policy.Announce) {
	level, text := s.describe(r, a)
	event := &api.Event{
		Time: time.Now(), Event: a.Milestone, ID: r.id, Name: r.spec().Name, Gen: a.Gen, Reason: a.Cause.Reason, Message: text,
	}
	if i := r.incarnation(a.Gen); i != nil {
		event.PID = i.record.Leader.PID
	}
	switch a.Milestone {
	case policy.MilestoneExit:
		event.Exit = viewExit(policy.Ending{Gen: a.Gen, Cause: a.Cause, Exit: a.Exit})
		s.recordEnding(r, a, event)
		if a.Cause.Reason == policy.ReasonReload {
			r.countRestart(a.Cause.Reason)
		}
	case policy.MilestoneSpawnFailed:
		s.recordEnding(r, a, event)
	case policy.MilestoneRestart:
		r.countRestart(cmp.Or(a.Cause.Reason, api.ReasonSpawn))
	default:
	}
	s.feed.publish(event)
	if s.Log.Enabled(context.Background(), level) && s.herald.backlog() < maxUnlogged {
		s.herald.post(func() {
			s.Log.LogAttrs(context.Background(), level, event.Name+": "+text,
				slog.String("app", event.Name), slog.Int("id", event.ID), slog.String("event", string(a.Milestone)))
		})
	}
}

func (r *row) countRestart(reason policy.Reason) {
	counts := map[policy.Reason]int{}
	maps.Copy(counts, r.restartsBy)
	counts[reason]++
	r.restartsBy = counts
}

// finishWriting returns once all that was announced is in the log and the book,
// and with the followers.
func (s *Supervisor) finishWriting() {
	s.feed.flush()
	s.herald.call(func() {})
	s.scribe.call(func() {})
}

func (s *Supervisor) describe(r *row, a policy.Announce) (slog.Level, string) {
	switch a.Milestone {
	case policy.MilestoneStart:
		return slog.LevelInfo, fmt.Sprintf("started, pid %d", r.incarnation(a.Gen).record.Leader.PID)
	case policy.MilestoneSpawnFailed:
		return slog.LevelError, "cannot start: " + r.state.LastFailure.Error
	case policy.MilestoneOnline:
		if r.state.Current.Gen == a.Gen && r.state.Current.Presumed {
			return slog.LevelWarn, presumedReady
		}
		return slog.LevelDebug, string(a.Milestone)
	case policy.MilestoneTrip:
		return slog.LevelWarn, fmt.Sprintf("tripped its guard: %s", a.Cause)
	case policy.MilestoneExit:
		return describeExit(a)
	case policy.MilestoneRestart:
		if r.state.RespawnAt != 0 {
			return slog.LevelInfo, fmt.Sprintf("restarts in %s", r.state.RespawnAt.Sub(s.Now()).Round(time.Millisecond))
		}
		return slog.LevelDebug, "restarts"
	case policy.MilestoneErrored:
		return slog.LevelError, fmt.Sprintf("errored, and is not restarted (unstable runs: %d, max_restarts: %d)", r.state.Unstable, r.spec().MaxRestarts)
	default:
		return slog.LevelDebug, string(a.Milestone)
	}
}

func describeExit(a policy.Announce) (slog.Level, string) {
	when := "at an uptime of " + a.Cause.Uptime.Round(time.Millisecond).String()
	if a.Life.NeverReady {
		when = a.Life.Span.Round(time.Millisecond).String() + " after its spawn, never ready"
	}
	text := fmt.Sprintf("exited with %s (%s, %s)", a.Exit, a.Cause, when)
	if a.Life.Replacement {
		text = "a reload's replacement " + text
	}
	switch {
	case a.Cause.Reason == policy.ReasonOOM:
		return slog.LevelError, text
	case a.Cause.Reason == policy.ReasonExit && a.Exit != (policy.Exit{}):
		return slog.LevelWarn, text
	default:
		return slog.LevelInfo, text
	}
}
