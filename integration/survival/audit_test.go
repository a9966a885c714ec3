package survival

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"threepm/integration/internal/harness"
	"threepm/policy/spec"
)

// A life is one incarnation, by its own account.
type life struct {
	pid, lines int
	events     []string
}

type tally struct{ crashes, trips, lines, repeated int }

// audit lets the run come to rest, ends it, and checks what it left.
func (f *faultRun) audit() (total tally) {
	for _, s := range f.subjects {
		for _, err := range []error{harness.Await(func() error { return f.checkAtRest(s) }), f.checkSaved(s)} {
			if err != nil {
				f.t.Error(err)
			}
		}
	}
	_, err := f.Kill(f.t.Context())
	f.must(err)
	for _, s := range f.subjects {
		lives := f.lives(s)
		for _, err := range []error{checkCauses(s, lives, &total), f.checkLog(s, lives, &total)} {
			if err != nil {
				f.t.Errorf("%s: %v", s.Name, err)
			}
		}
	}
	return total
}

func (f *faultRun) lives(s *subject) (lives []*life) {
	text, _ := os.ReadFile(f.path(s.Name + ".life")) // with none, it has not run
	byPID := map[int]*life{}
	for line := range strings.Lines(string(text)) {
		var event string
		var pid, lines int
		if _, err := fmt.Sscan(line, &event, &pid, &lines); err != nil {
			break // it is being written
		}
		if l := byPID[pid]; l == nil || event == "start" && l.lines > 0 { // pids come round again
			byPID[pid] = &life{pid: pid}
			lives = append(lives, byPID[pid])
		}
		byPID[pid].events, byPID[pid].lines = append(byPID[pid].events, event), lines
	}
	return lives
}

func (f *faultRun) awaitEnd(s *subject) error {
	return harness.Await(func() error { return f.checkAtRest(s) })
}

// checkAtRest requires that a wanted app runs as its row says, and that no other does.
func (f *faultRun) checkAtRest(s *subject) error {
	if _, err := os.Stat(f.orderFile(s)); err == nil {
		return fmt.Errorf("%s does not run to take its order", s.Name)
	}
	var running, want []int
	all, err := procfs.AllProcs()
	if err != nil {
		return err
	}
	for _, process := range all {
		if words, _ := process.CmdLine(); slices.Equal(words, []string{s.Script, s.Name}) {
			running = append(running, process.PID)
		}
	}
	lives := f.lives(s)
	for _, pid := range running {
		if last := len(lives) - 1; last < 0 || lives[last].pid != pid || len(lives[last].events) > 1 {
			return fmt.Errorf("%s: pid %d runs, and is not at the start of the latest life", s.Name, pid)
		}
	}
	rows, err := f.Summaries(f.t.Context(), s.Name)
	if (err == nil) != s.listed {
		return fmt.Errorf("%s should be listed: %t; got %w", s.Name, s.listed, err)
	}
	if s.listed && rows[0].PID != nil {
		want = []int{*rows[0].PID}
	}
	if !slices.Equal(running, want) || len(running) > 0 != s.wanted {
		return fmt.Errorf("%s (wanted: %t) runs as %v, and is listed as %+v", s.Name, s.wanted, running, rows)
	}
	if s.role == quiet && (rows[0].Restarts != 0 || rows[0].Gen != 1) {
		return fmt.Errorf("%s has counted restarts: %+v", s.Name, rows[0])
	}
	return nil
}

func (f *faultRun) checkSaved(s *subject) error {
	text, err := os.ReadFile(f.home.Dump())
	if err != nil {
		return err
	}
	var dump struct {
		Apps []struct {
			Spec spec.Spec
			Rows []struct{ Wanted bool }
		}
	}
	if err := json.Unmarshal(text, &dump); err != nil {
		return err
	}
	for _, app := range dump.Apps {
		if app.Spec.Name != s.Name {
			continue
		}
		if !s.listed || app.Rows[0].Wanted != s.wanted || app.Spec.MaxRestarts != s.MaxRestarts {
			return fmt.Errorf("%s is saved as %+v with max_restarts %d; want listed %t, wanted %t and %d",
				s.Name, app.Rows, app.Spec.MaxRestarts, s.listed, s.wanted, s.MaxRestarts)
		}
		return nil
	}
	if s.listed {
		return fmt.Errorf("%s is not in the saved list", s.Name)
	}
	return nil
}

// checkCauses requires a cause of its own for the end of each life.
func checkCauses(s *subject, lives []*life, total *tally) error {
	stops := s.commands + 1 // and the end of the run
	for _, l := range lives {
		switch story := strings.Join(l.events, " "); story {
		case "start crash":
			total.crashes++
		case "start grow stop":
			total.trips++
		case "start stop":
			if stops--; stops < 0 {
				return fmt.Errorf("it was stopped more often than its %d commands explain", s.commands)
			}
		default:
			return fmt.Errorf("the life of pid %d was: %s", l.pid, story)
		}
	}
	return nil
}

// checkLog requires each line once and in order. A decorated log may repeat lines.
func (f *faultRun) checkLog(s *subject, lives []*life, total *tally) error {
	text, err := os.ReadFile(filepath.Join(f.home.Logs(), s.Name+"-out.log"))
	if err != nil {
		return err
	}
	var want []string
	for _, l := range lives {
		for n := range l.lines {
			want = append(want, strconv.Itoa(l.pid)+" "+strconv.Itoa(n+1)+"\n")
		}
	}
	total.lines += len(want)
	own := regexp.MustCompile(`\d+ \d+\n$`)
	next := 0
	for line := range strings.Lines(string(text)) {
		if s.Time {
			line = own.FindString(line)
		}
		switch {
		case next < len(want) && line == want[next]:
			next++
		case s.Time && slices.Contains(want[:next], line):
			total.repeated++
		default:
			return fmt.Errorf("its log has %q, where %q belongs", line, want[next:min(next+1, len(want))])
		}
	}
	if next < len(want) {
		return fmt.Errorf("its log lacks the %d lines from %q on", len(want)-next, want[next])
	}
	return nil
}
