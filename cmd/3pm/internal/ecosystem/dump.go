package ecosystem

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// A Dump is the list that pm2 save wrote.
type Dump struct {
	Apps     []SavedApp
	Warnings []string
}

// A SavedApp is an app and the environment that it had under pm2. A dump does
// not tell the variables of a file from those of the shell.
type SavedApp struct {
	api.App
	Shell spec.Env
	// Stopped says that pm2 ran none of its instances.
	Stopped bool
}

// A savedRow is one instance in a dump: settings, state and variables in one table.
type savedRow table

func (r savedRow) text(key string) string {
	text, _ := r[key].(string)
	return text
}

// ReadDump reads a dump.pm2.
func ReadDump(path string) (Dump, error) {
	src := &source{path: path}
	apps, err := src.savedApps()
	if err != nil {
		return Dump{}, src.blame(err)
	}
	return Dump{apps, src.warnings}, nil
}

func (src *source) savedApps() ([]SavedApp, error) {
	text, err := read(src.path)
	if err != nil {
		return nil, err
	}
	var rows []savedRow
	if err := decodeJSON(text, &rows); err != nil {
		return nil, fmt.Errorf("is not a whole list of pm2's (%w); write it again with: pm2 save", err)
	}
	if len(rows) == 0 {
		return nil, errors.New("has no apps; write it again with: pm2 save")
	}
	var apps []SavedApp
	taken := map[string]bool{}
	for _, instances := range groupInstances(rows) {
		name := instances[0].text("name")
		app, err := src.savedApp(instances, freeName(name, taken))
		if err != nil {
			return nil, fmt.Errorf("app %q: %w", name, err)
		}
		if app.Spec.Name != name {
			src.warnf("app %q: is named %q here, as a name must be its own and no id", name, app.Spec.Name)
		}
		apps = append(apps, app)
	}
	return apps, nil
}

// groupInstances gathers each app's rows. In pm2, apps can share a name.
func groupInstances(rows []savedRow) [][]savedRow {
	var groups [][]savedRow
	index := map[string]int{}
	for _, row := range rows {
		identity := fmt.Sprintf("%q", []any{row["name"], row["namespace"], row["pm_exec_path"], row["pm_cwd"], row["args"]})
		if _, seen := index[identity]; !seen {
			index[identity] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[identity]] = append(groups[index[identity]], row)
	}
	for _, group := range groups {
		// The first instance holds the start of an increment_var.
		slices.SortStableFunc(group, func(a, b savedRow) int { return cmp.Compare(a.instance(), b.instance()) })
	}
	return groups
}

func (r savedRow) instance() float64 {
	number, _ := r[r.text("instance_var")].(float64)
	return number
}

func freeName(name string, taken map[string]bool) string {
	if spec.CheckName(name) != nil {
		name = "app-" + name
	}
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	taken[free] = true
	return free
}

func (src *source) savedApp(instances []savedRow, name string) (SavedApp, error) {
	row := instances[0]
	if row.text("pm_exec_path") == "" {
		return SavedApp{}, errors.New("has no pm_exec_path, so pm2 save did not write this; run an ecosystem file with: 3pm start FILE")
	}
	patch := row.settings()
	patch["name"] = name
	if len(instances) > 1 {
		patch["instances"] = len(instances)
	}
	if ignores, ok := patch["ignore_watch"].([]any); ok {
		texts := slices.DeleteFunc(slices.Clone(ignores), func(item any) bool { _, lost := item.(table); return lost })
		patch["ignore_watch"] = texts
		if len(texts) < len(ignores) {
			src.warnf("app %q: ignore_watch: pm2 does not save regular expressions; give them again with --ignore-watch", name)
		}
	}
	s, err := spec.Default().With(patch)
	if err != nil {
		return SavedApp{}, err
	}
	shell := s.Env
	s.Env = setOnPurpose(shell, s.FilterEnv)
	app, err := command.Complete(api.App{Spec: s, Origin: api.Origin{Base: s.Cwd, PM2: true}}, shell)
	if err == nil && limitsWrapper(&app.Spec, shell) {
		src.warnf("app %q: %s", name, wrapperNote)
	}
	runs := slices.ContainsFunc(instances, func(r savedRow) bool { return r.text("status") != "stopped" })
	return SavedApp{app, shell, !runs}, err
}

// setOnPurpose returns the saved variables that filter_env would drop. pm2 has
// filtered the shell's already, so these must be the app's own.
func setOnPurpose(saved spec.Env, filter spec.Filter) spec.Env {
	own := maps.Clone(saved)
	maps.DeleteFunc(own, func(name, _ string) bool { return !filter.Drops(name) })
	if len(own) == 0 {
		return nil
	}
	return own
}

// settings picks the row's settings from among its state and variables.
func (r savedRow) settings() spec.Patch {
	env, _ := r["env"].(table)
	patch := spec.Patch{}
	for _, key := range spec.Keys() {
		// pm2 saves a setting under its first spelling, unless a variable of that name overwrites it.
		saved := spellings(key)[0]
		if _, isVariable := env[saved]; !isVariable && !isUnset(key, r[saved]) {
			patch[key] = reword(key, r[saved])
		}
	}
	patch["script"], patch["cwd"], patch["env"] = r["pm_exec_path"], r["pm_cwd"], flatten(r.variables())
	if namespace := r.text("namespace"); spec.CheckName(namespace) != nil && namespace != "" {
		patch["namespace"] = "ns-" + namespace
	}
	for key, saved := range map[string]string{
		"out_file": "pm_out_log_path", "error_file": "pm_err_log_path", "log_file": "pm_log_path", "pid_file": "pm_pid_path",
	} {
		switch path := r.text(saved); {
		case path == "":
		case !r.inHome(path):
			patch[key] = r.withoutID(key, path)
		case key == "log_file":
			patch[key] = true
		}
	}
	return patch
}

// variables returns the row's environment without what pm2 put there.
func (r savedRow) variables() table {
	saved, _ := r["env"].(table)
	env := table{}
	for name, value := range flatten(saved).(table) {
		injected := strings.HasPrefix(name, "PM2_") || strings.HasPrefix(name, "pm_") || strings.HasPrefix(name, "axm_") ||
			name == "unique_id" || name == "PWD" || name == r.text("instance_var") || name == r.text("name") && value == "{}"
		if !injected {
			env[name] = value
		}
	}
	return env
}

// inHome reports whether pm2 chose a path itself. 3pm then chooses its own.
func (r savedRow) inHome(path string) bool {
	home := filepath.Dir(filepath.Dir(path))
	return home == filepath.Clean(r.text("PM2_HOME")) || filepath.Base(home) == ".pm2"
}

// withoutID takes the id that pm2 adds out of a file's name.
func (r savedRow) withoutID(key, path string) string {
	if key != "pid_file" && r["merge_logs"] == true {
		return path
	}
	return regexp.MustCompile(`-\d+(\.log|\.pid)$`).ReplaceAllString(path, "$1")
}
