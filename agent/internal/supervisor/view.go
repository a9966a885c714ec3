package supervisor

import (
	"maps"
	"math"
	"os"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/policy/spec"
)

// Summaries lists the targeted rows in brief; with no target, all of them.
func (s *Supervisor) Summaries(targets []string) ([]api.Summary, error) {
	return look(s, targets, s.summary)
}

// Rows lists the targeted rows in full.
func (s *Supervisor) Rows(targets []string) ([]api.Row, error) {
	var enclosures []*enclosure.Enclosure
	rows, err := look(s, targets, func(r *row) api.Row {
		enclosures = append(enclosures, r.enclosure())
		return s.view(r)
	})
	for i, inside := range enclosures {
		if inside == nil {
			continue
		}
		if stats, err := inside.Stats(); err == nil { // else the incarnation has just ended
			kernel := rows[i].Kernel
			kernel.ThrottledPeriods, kernel.ThrottledMS = stats.ThrottledPeriods, stats.Throttled.Milliseconds()
			kernel.OOMKills += stats.OOMKills
		}
	}
	return rows, err
}

// Census counts the rows of each status.
func (s *Supervisor) Census() map[policy.Status]int {
	census := map[policy.Status]int{}
	s.loop.call(func() {
		for _, r := range s.rows {
			census[r.state.Status()]++
		}
	})
	return census
}

// Stirred receives when the census may have changed.
func (s *Supervisor) Stirred() <-chan struct{} { return s.stirred }

// Apps lists the apps of the targeted rows.
func (s *Supervisor) Apps(targets []string) ([]api.App, error) {
	apps, seen := []api.App{}, map[*app]bool{}
	_, err := look(s, targets, func(r *row) struct{} {
		if !seen[r.app] {
			apps, seen[r.app] = append(apps, r.app.App), true
		}
		return struct{}{}
	})
	return apps, err
}

// Env returns the environment of each targeted row, with env_file as it reads now.
func (s *Supervisor) Env(targets []string) ([]api.Environment, error) {
	plans, err := look(s, targets, func(r *row) spawn.Plan {
		if i := r.incarnation(r.state.Current.Gen); i != nil {
			return s.plan(r, i.record)
		}
		return s.plan(r, spawn.Record{Lineage: s.Lineage, Gen: r.state.Gen + 1})
	})
	envs := make([]api.Environment, len(plans))
	for i, plan := range plans {
		env, err := spawn.Environment(plan)
		if env == nil { // a missing script does not spoil the environment
			return nil, invalid(plan.Spec.Name, err)
		}
		envs[i] = api.Environment{ID: plan.Marker.ID, Name: plan.Spec.Name, Env: env}
	}
	return envs, err
}

// Shells returns the stored shell of each targeted row.
func (s *Supervisor) Shells(targets []string) ([]api.Environment, error) {
	return look(s, targets, func(r *row) api.Environment {
		return api.Environment{ID: r.id, Name: r.app.Spec.Name, Env: *r.app.Shell}
	})
}

func look[T any](s *Supervisor, targets []string, view func(*row) T) (views []T, err error) {
	if len(targets) == 0 {
		targets = []string{everything}
	}
	s.loop.call(func() {
		var rows []*row
		rows, err = s.find(targets...)
		views = collect(rows, view)
	})
	return views, err
}

// running returns the row's current incarnation, if that has processes.
func (r *row) running() *incarnation {
	if i := r.incarnation(r.state.Current.Gen); i != nil && i.process != nil {
		return i
	}
	return nil
}

// enclosure returns what the row's leader runs inside, or nil.
func (r *row) enclosure() *enclosure.Enclosure {
	if i := r.running(); i != nil && !r.state.Current.Exited {
		return i.process.Enclosure()
	}
	return nil
}

func (s *Supervisor) summary(r *row) api.Summary {
	summary := api.Summary{
		ID: r.id, Name: r.spec().Name, Namespace: r.spec().Namespace, Instance: r.instance,
		Gen: r.state.Gen, Status: r.state.Status(), Restarts: r.state.Restarts, UnstableRestarts: r.state.Unstable,
		WaitingFor: r.waitingFor(),
	}
	i := r.running()
	if i == nil {
		return summary
	}
	if !r.state.Current.Exited {
		summary.PID = new(i.record.Leader.PID)
	}
	summary.Gen, summary.UptimeMS = i.record.Gen, r.state.Current.Uptime(s.Now()).Milliseconds()
	summary.CPUPercent, summary.MemoryBytes = tenths(i.sample.Tree.CPUPercent), i.sample.Tree.MemoryBytes
	for _, member := range i.sample.Members {
		if member.PID != i.record.Leader.PID {
			summary.OtherProcesses++
		}
	}
	return summary
}

func (s *Supervisor) view(r *row) api.Row {
	route := s.route(r)
	view := api.Row{
		Summary: s.summary(r), Wanted: r.state.Wanted, Processes: []api.Process{}, LastExit: viewExit(r.state.LastEnding),
		OutFile: route.Out.Path, ErrorFile: route.Error.Path, LogBytesDropped: s.Logs.Dropped(r.id),
		RestartsByReason: map[policy.Reason]int{}, Mode: r.mode, Sockets: append([]string{}, s.Sockets.Held(r.id)...), GPU: viewGPU(r), Spec: r.app.Spec.View(),
	}
	if inside := r.enclosure(); inside != nil || r.spec().CgroupEnforce {
		view.Kernel = &api.Kernel{OOMKills: int64(r.state.OOMKills)}
		if inside != nil {
			view.Cgroup = new(inside.Path())
		}
	}
	if r.started.Gen > 0 {
		view.StartedAt = new(time.UnixMilli(r.started.UnixMS).UTC())
	}
	maps.Copy(view.RestartsByReason, r.restartsBy)
	if route.Both.Path != "" && route.Both.Path != logs.Discard {
		view.LogFile = &route.Both.Path
	}
	if failure := r.state.LastFailure.Error; failure != "" {
		view.LastError = &failure
	}
	if view.Judged.Scope = spec.ScopeTree; s.judgesLeader(r.spec()) {
		view.Judged.Scope = spec.ScopeLeader
	}
	if i := r.running(); i != nil {
		judged, _ := s.judged(r.spec(), &i.sample)
		view.Judged.CPUPercent, view.Judged.MemoryBytes = tenths(judged.CPUPercent), judged.MemoryBytes
		for _, m := range i.sample.Members {
			view.Processes = append(view.Processes, api.Process{
				PID: m.PID, PPID: m.PPID, Command: m.Command,
				CPUPercent: tenths(m.CPUPercent), MemoryBytes: m.MemoryBytes, Detached: m.Detached,
			})
		}
		if len(view.Processes) == 0 && view.PID != nil { // it has not been sampled yet
			view.Processes = append(view.Processes, api.Process{PID: *view.PID, PPID: os.Getpid(), Command: r.spec().Script})
		}
	}
	return view
}

func viewGPU(r *row) *api.GPU {
	switch inside := r.enclosure(); {
	case !r.spec().DenyGPU:
		return nil
	case !r.spec().CgroupEnforce:
		return &api.GPU{State: api.GPUHidden, Why: "blocking the devices takes cgroup_enforce and a root agent"}
	case inside == nil:
		return &api.GPU{State: api.GPUHidden, Why: "the app does not run"}
	case inside.GPUWall() != nil:
		return &api.GPU{State: api.GPUHidden, Why: inside.GPUWall().Error()}
	default:
		return &api.GPU{State: api.GPUBlocked, Why: "the leaf's device program refuses them"}
	}
}

func viewExit(ending policy.Ending) *api.Exit {
	if ending.Gen == 0 {
		return nil
	}
	exit := &api.Exit{Reason: ending.Cause.Reason}
	switch {
	case ending.Exit.Signal != 0:
		exit.Signal = new(int(ending.Exit.Signal))
	case !ending.Exit.Unknown:
		exit.Code = &ending.Exit.Code
	}
	return exit
}

func tenths(percent float64) float64 { return math.Round(percent*10) / 10 }
