package pm2

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"threepm/integration/internal/harness"
)

// A manager is pm2 or 3pm in a copy of the project.
type manager struct {
	program string
	box     harness.Sandbox
	env     []string
}

func newManager(t *testing.T, program, bin string) *manager {
	t.Helper()
	dir := t.TempDir()
	pm2Home, reports := filepath.Join(dir, ".pm2"), filepath.Join(dir, ".reports")
	m := &manager{program: program, box: harness.Sandbox{Bin: bin, Dir: dir}}
	m.env = []string{"REPORTS=" + reports, "PROBE_SHELL=first", "PROBE_SECRET=s", "npm_config_update_notifier=false", "npm_config_offline=true"}
	must(t, os.CopyFS(dir, os.DirFS("testdata/project")))
	must(t, os.Mkdir(reports, 0o700))
	t.Cleanup(func() { must(t, m.box.Close()) })
	if program == "pm2" {
		// The variables and the file "touch" keep pm2 off the network.
		m.env = append(m.env, "PM2_HOME="+pm2Home,
			"PM2_DISCRETE_MODE=true", "PM2_DISABLE_VERSION_CHECK=true", "PM2_NO_INTERACTION=true", "PM2_AGENT_ONLINE=1")
		must(t, os.Mkdir(pm2Home, 0o700))
		must(t, os.WriteFile(filepath.Join(pm2Home, "touch"), nil, 0o600))
		t.Cleanup(func() {
			_, err := m.run("kill")
			must(t, err)
		})
	}
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run types a command line, which may open with one NAME=value, and returns its stdout.
func (m *manager) run(line string) ([]byte, error) {
	args, err := shellquote.Split(line)
	if err != nil {
		return nil, err
	}
	env := m.env
	if strings.Contains(args[0], "=") {
		env, args = slices.Concat(env, args[:1]), args[1:]
	}
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	var stderr strings.Builder
	cmd := m.box.Command(ctx, m.program, args...)
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s%s", m.program, line, err, out, &stderr)
	}
	return out, nil
}

// A listing is an entry of jlist.
type listing struct {
	Name    string                     `json:"name"`
	ID      int                        `json:"pm_id"`
	PID     int                        `json:"pid"`
	Usage   map[string]float64         `json:"monit"`
	Details map[string]json.RawMessage `json:"pm2_env"`
}

// A report is what a probe saw.
type report struct {
	PID           int
	Argv, Options []string
	Cwd, Stop     string
	Env           map[string]string
}

// facts are values by "app/position field", with the manager's own paths made general.
type facts map[string]string

// observe gathers the facts of every row, once each one that runs has reported.
func (m *manager) observe() (facts, error) {
	out, err := m.run("jlist")
	if err != nil {
		return nil, err
	}
	var rows []listing
	if err := json.Unmarshal(out, &rows); err != nil {
		return nil, fmt.Errorf("%s jlist: %w\n%s", m.program, err, out)
	}
	slices.SortFunc(rows, func(a, b listing) int { return a.ID - b.ID })
	general := strings.NewReplacer(m.box.Dir, "$DIR")
	all, positions := facts{}, map[string]int{}
	for _, row := range rows {
		seen, err := m.awaitReport(row)
		if err != nil {
			return nil, err
		}
		note := func(field, value string) {
			all[fmt.Sprintf("%s/%d %s", row.Name, positions[row.Name], field)] = general.Replace(value)
		}
		row.note(note)
		seen.note(note)
		positions[row.Name]++
	}
	return all, nil
}

func (m *manager) awaitReport(row listing) (seen report, err error) {
	err = harness.Await(func() error {
		data, err := os.ReadFile(filepath.Join(m.box.Dir, ".reports", fmt.Sprint(row.ID, ".json")))
		if err == nil {
			seen = report{}
			err = json.Unmarshal(data, &seen)
		}
		if err == nil && row.PID != 0 && !harness.Alive(seen.PID) {
			return fmt.Errorf("under %s, the last report of %s is an earlier process's", m.program, row.Name)
		}
		return err
	})
	return seen, err
}

func (row listing) note(note func(field, value string)) {
	note("runs", fmt.Sprint(row.PID != 0))
	note("has monit", fmt.Sprint(len(row.Usage) == 2 && row.Usage["memory"] >= 0 && row.Usage["cpu"] >= 0))
	for field := range strings.FieldsSeq(`name status restart_time unstable_restarts exec_mode instances namespace pm_exec_path
		pm_cwd args node_args exec_interpreter version watch autorestart max_memory_restart cron_restart`) {
		value := strings.Trim(string(row.Details[field]), `"`)
		if value == "[]" || value == "false" { // pm2 often leaves these out
			value = ""
		}
		note(field, value)
	}
	for _, field := range []string{"pm_out_log_path", "pm_err_log_path"} {
		path := strings.Trim(string(row.Details[field]), `"`)
		note(field, strings.NewReplacer("/.pm2/", "/HOME/", "/.3pm/", "/HOME/").Replace(path))
	}
	for _, field := range []string{"pm_uptime", "created_at"} {
		note(field+" digits", fmt.Sprint(len(row.Details[field])))
	}
}

func (seen report) note(note func(field, value string)) {
	note("argv", fmt.Sprintf("%q", seen.Argv))
	note("node options", fmt.Sprintf("%q", seen.Options))
	note("folder", seen.Cwd)
	note("stopped by", seen.Stop)
	shared := strings.Fields("PORT NODE_ENV NODE_APP_INSTANCE PYTHONUNBUFFERED name pm_exec_path")
	for name, value := range seen.Env {
		if strings.HasPrefix(name, "PROBE_") || slices.Contains(shared, name) {
			note("$"+name, value)
		}
	}
}
