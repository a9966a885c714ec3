package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/endings"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/sampler"
	"threepm/policy"
	"threepm/policy/history"
	"threepm/policy/spec"
)

// Endings lists the latest endings of each targeted app's rows, oldest first.
func (s *Supervisor) Endings(targets []string) ([]api.Ending, error) {
	rows, err := s.Summaries(targets)
	byApp := map[string][]api.Ending{}
	s.scribe.call(func() {
		for _, row := range rows {
			last, readErr := s.Book.Last(row.ID)
			byApp[row.Name], err = append(byApp[row.Name], last...), cmp.Or(err, readErr)
			if !slices.Contains(targets, strconv.Itoa(row.ID)) { // an id asks for one row's own
				last, readErr = s.Book.Inherited(row.ID)
				byApp[row.Name], err = append(byApp[row.Name], last...), cmp.Or(err, readErr)
			}
		}
	})
	byTime := func(a, b api.Ending) int { return a.Time.Compare(b.Time) }
	all := []api.Ending{}
	for _, last := range byApp {
		slices.SortStableFunc(last, byTime)
		all = append(all, last[max(0, len(last)-endings.Kept):]...)
	}
	slices.SortStableFunc(all, byTime)
	return all, err
}

// closeBook leaves the endings of a row that has gone to one that its app still has.
func (s *Supervisor) closeBook(r *row) {
	if at := slices.IndexFunc(r.app.rows, func(heir *row) bool { return heir.gone == nil }); at >= 0 {
		heir := r.app.rows[at].id
		s.scribe.post(func() { _ = s.Book.Bequeath(r.id, heir) }) // the agent's log has them too
	}
	s.scribe.post(func() { s.Book.Forget(r.id) })
}

// recordEnding writes down an exit or a failed spawn.
func (s *Supervisor) recordEnding(r *row, a policy.Announce, event *api.Event) {
	ending := api.Ending{Time: event.Time, ID: r.id, Name: event.Name, Gen: a.Gen, Replacement: a.Life.Replacement, Stderr: []string{}}
	if event.Exit == nil {
		ending.Reason, ending.Cause = api.ReasonSpawn, event.Message
	} else {
		ending.Exit, ending.UptimeMS = *event.Exit, a.Cause.Uptime.Milliseconds()
		if a.Cause.Reason != policy.ReasonReload { // the last lines are then its replacement's
			ending.Stderr = append(ending.Stderr, r.stderr...)
		}
		ending.Cause, ending.Figure, ending.Limit = a.Cause.String(), a.Cause.Figure, a.Cause.Limit
		ending.LifetimeMS, ending.NeverReady = a.Life.Span.Milliseconds(), a.Life.NeverReady
		if a.Cause.Reason == policy.ReasonUser {
			if ending.Cause = "stopped by a user"; a.Life.Restarted {
				ending.Cause = "restarted by a user"
			}
		}
	}
	if s.scribe.backlog() < maxUnlogged {
		s.scribe.post(func() { _ = s.Book.Add(ending) }) // the agent's log has it too, and says if the disk is full
	}
}

// noteStart turns the spawn of a new current incarnation into a time of day,
// once, so that it reads the same whatever the clocks do later.
func (s *Supervisor) noteStart(r *row) {
	if current := &r.state.Current; current.SpawnedAt != 0 && current.Gen != r.started.Gen {
		r.started = ledger.Start{Gen: current.Gen, UnixMS: time.Now().Add(current.SpawnedAt.Sub(s.Now())).UnixMilli()}
	}
}

// heaviest names the member of a tree that weighs most by some measure.
func heaviest(members []sampler.Member, cwd string, weight func(*sampler.Member) float64, words func(float64) string) string {
	if len(members) == 0 {
		return ""
	}
	top := slices.MaxFunc(members, func(a, b sampler.Member) int { return cmp.Compare(weight(&a), weight(&b)) })
	return fmt.Sprintf("%s (pid %d) %s", programName(top.Command, cwd), top.PID, words(weight(&top)))
}

// programName returns the name of a command line's program. Its path may have
// spaces, and only the disk can tell those from the ones between arguments.
func programName(command, cwd string) string {
	const mostWords = 8
	words := strings.SplitN(command, " ", mostWords)
	for n := range words {
		path := strings.Join(words[:n+1], " ")
		if !filepath.IsAbs(path) {
			path = filepath.Join(cwd, path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return filepath.Base(path)
		}
	}
	return filepath.Base(words[0])
}

func heaviestInMemory(members []sampler.Member, cwd string) string {
	return heaviest(members, cwd, func(m *sampler.Member) float64 { return float64(m.MemoryBytes) },
		func(bytes float64) string { return "held " + spec.Size(bytes).Rounded() })
}

func heaviestInCPU(members []sampler.Member, cwd string) string {
	return heaviest(members, cwd, func(m *sampler.Member) float64 { return m.CPUPercent },
		func(percent float64) string { return fmt.Sprintf("used %.1f%%", percent) })
}

// keepHistory brings the row's history up to now by an incarnation's last sample, if it has had one.
func (r *row) keepHistory(i *incarnation, now policy.Time) {
	if i != nil && i.sample.Marker.Gen != 0 {
		r.history.Stay(now)
	}
}

// History returns up to an hour of each targeted row's usage.
func (s *Supervisor) History(targets []string) ([]api.History, error) {
	return look(s, targets, func(r *row) api.History {
		view := api.History{ID: r.id, Name: r.spec().Name, MemoryBytes: []int64{}, CPUPercent: []float64{}}
		if r.history == nil {
			return view
		}
		r.keepHistory(r.running(), s.Now())
		points, step := r.history.Points(s.Now())
		view.StepMS = step.Milliseconds()
		for _, point := range points {
			view.MemoryBytes, view.CPUPercent = append(view.MemoryBytes, point.MemoryBytes), append(view.CPUPercent, point.CPUPercent)
		}
		if r.state.Status() == policy.Online {
			since := max(0, len(points)-int(r.state.Current.Uptime(s.Now())/step)+1)
			if left, ok := history.TimeLeft(points[min(since, len(points)):], step, int64(r.spec().MaxMemoryRestart)); ok {
				view.TimeLeftMS = new(left.Milliseconds())
			}
		}
		return view
	})
}
