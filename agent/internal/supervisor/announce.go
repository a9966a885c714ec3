package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"threepm/policy"
)

// maxUnlogged bounds what waits for a log that has stalled.
const maxUnlogged = 4096

// announce logs a milestone.
func (s *Supervisor) announce(r *row, a policy.Announce) {
	level, text := s.describe(r, a)
	if !s.Log.Enabled(context.Background(), level) || s.herald.backlog() > maxUnlogged {
		return
	}
	name, id := r.spec().Name, r.id
	s.herald.post(func() {
		s.Log.LogAttrs(context.Background(), level, name+": "+text,
			slog.String("app", name), slog.Int("id", id), slog.String("event", string(a.Milestone)))
	})
}

func (s *Supervisor) describe(r *row, a policy.Announce) (slog.Level, string) {
	switch a.Milestone {
	case policy.MilestoneStart:
		return slog.LevelInfo, fmt.Sprintf("started, pid %d", r.incarnation(a.Gen).record.Leader.PID)
	case policy.MilestoneSpawnFailed:
		return slog.LevelError, "cannot start: " + r.state.LastFailure.Error
	case policy.MilestoneTrip:
		return slog.LevelWarn, fmt.Sprintf("tripped its guard: %s", a.Cause)
	case policy.MilestoneExit:
		level := slog.LevelInfo
		if a.Cause.Reason == policy.ReasonOOM {
			level = slog.LevelError
		} else if a.Cause.Reason == policy.ReasonExit && a.Exit != (policy.Exit{}) {
			level = slog.LevelWarn
		}
		return level, fmt.Sprintf("exited with %s (%s, at an uptime of %s)", a.Exit, a.Cause, a.Cause.Uptime.Round(time.Millisecond))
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
