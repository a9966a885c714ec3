package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/agent/internal/store"
	"threepm/policy/spec"
)

// A draft is a copy of the list on which a command makes its changes. They take
// effect only if all are valid and the draft has been saved.
type draft struct {
	store.List
	cpus   func() int
	index  map[string]int      // of apps, by name
	before []*store.Definition // of the listed apps, by index
	rows   int
	result api.Result
	// merged has each stored shell with the request's laid over it, so that apps
	// that shared one go on sharing.
	merged map[*spec.Env]*spec.Env

	// touched has the apps that were defined anew or added, by index.
	touched []int
	// restart and surplus have the ids of rows to restart and to remove.
	restart, surplus map[int]bool
	// enlist has those of rows that are left to their schedule.
	enlist map[int]bool
	// sharing has the apps that run, and whether a reload can roll them. If so,
	// their new definitions go into trials, by index, and not into the list.
	sharing map[string]bool
	trials  map[int]*trial
	// named has the apps that the command has dealt with.
	named       map[string]bool
	startWanted bool
	// undo takes back what the kernel was told, should the draft not be saved.
	undo []func()
}

// A part is some of one app's rows.
type part struct {
	name string
	ids  []int
}

func newDraft(list store.List, cpus func() int) *draft {
	d := &draft{
		List: list, cpus: cpus, index: make(map[string]int, len(list.Apps)),
		merged: map[*spec.Env]*spec.Env{}, restart: map[int]bool{}, surplus: map[int]bool{},
		enlist: map[int]bool{}, trials: map[int]*trial{}, named: map[string]bool{},
	}
	for i, app := range list.Apps {
		d.index[app.Spec.Name], d.before = i, append(d.before, app.Definition)
		d.rows += len(app.Rows)
	}
	return d
}

// start adds an app, or replaces the one of its name.
func (d *draft) start(app api.App, request *api.StartRequest) error {
	at, exists := d.index[app.Spec.Name]
	if exists && request.Force {
		app.Spec.Name, app.Origin, exists = d.freeName(app.Spec.Name), app.Origin.Renamed(), false
		if err := app.Spec.Validate(); err != nil {
			return err
		}
	}
	if d.named[app.Spec.Name] {
		return errors.New("two apps have this name; give each its own")
	}
	d.named[app.Spec.Name] = true
	next := &store.Definition{App: app, Shell: &request.Shell}
	if !exists {
		return d.admit(next, request)
	}
	old := d.Apps[at]
	if app.Origin.NameDerived && (old.Spec.Script != app.Spec.Script || old.Spec.Cwd != app.Spec.Cwd) {
		return fmt.Errorf("an app of this name already runs %s in %s; choose another name with --name", old.Spec.Script, old.Spec.Cwd)
	}
	switch request.ShellUpdate {
	case api.ShellReplace:
	case api.ShellMerge:
		next.Shell = d.merge(old.Shell, request.Shell)
	case api.ShellKeep:
		next.Shell = old.Shell
	default:
		return fmt.Errorf("shell_update must be merge or keep, not %q", request.ShellUpdate)
	}
	if !app.Spec.Autostart && (!wanted(old) || app.Spec.CronRestart != "") { // starting its file again must not run it
		return d.define(at, next, scheduled)
	}
	return d.replace(at, next, nil)
}

// redefine gives a running app other limits or another count, and restarts no row.
func (d *draft) redefine(app api.App) error {
	at := d.index[app.Spec.Name]
	d.named[app.Spec.Name] = true
	return d.define(at, &store.Definition{App: app, Shell: d.Apps[at].Shell}, started)
}

// amend changes the settings that a restart gives.
func (d *draft) amend(p part, request *api.RestartRequest) error {
	at := d.index[p.name]
	old := d.Apps[at]
	next := &store.Definition{App: old.App, Shell: d.merge(old.Shell, request.Shell)}
	var err error
	if next.Spec, err = old.Spec.With(request.Patch); err != nil {
		return err
	}
	next.Origin.Base = cmp.Or(request.Base, old.Origin.Base)
	if next.App, err = command.Complete(next.App, *next.Shell); err != nil {
		return err
	}
	next.Origin.Base = old.Origin.Base
	if name := next.Spec.Name; name != p.name {
		if _, taken := d.index[name]; taken {
			return fmt.Errorf("another app is named %q; choose another name", name)
		}
		for _, other := range d.Apps {
			if slices.Contains(other.Spec.DependsOn, p.name) {
				return fmt.Errorf("%s depends on it by this name; change its depends_on first", other.Spec.Name)
			}
		}
		delete(d.index, p.name)
		d.index[name], next.Origin = at, next.Origin.Renamed()
	}
	if len(spec.Diff(&old.Spec, &next.Spec)) > 0 {
		return d.replace(at, next, nil) // the app's other rows would be judged by a spec that they do not run
	}
	return d.replace(at, next, p.ids)
}

// restore adds a snapshot's app unless the list has one of its name.
func (d *draft) restore(app store.App) error {
	if _, exists := d.index[app.Spec.Name]; exists {
		return nil
	}
	at := d.add(app.Spec.Name)
	for i := range app.Rows {
		app.Rows[i].ID = d.NextID
		d.NextID++
	}
	d.Apps[at], d.touched = app, append(d.touched, at)
	return d.grow(len(app.Rows))
}

func (d *draft) add(name string) int {
	d.index[name] = len(d.Apps)
	d.Apps = append(d.Apps, store.App{})
	return d.index[name]
}

func (d *draft) grow(rows int) error {
	if d.rows += rows; rows > 0 && d.rows > spec.MaxRows {
		return api.Errorf(api.KindTooLarge, "that would make %d rows, and an agent takes %d; delete some, or use a second THREEPM_HOME", d.rows, spec.MaxRows)
	}
	return nil
}

func (d *draft) describe(old, next *spec.Spec) {
	for _, setting := range spec.Diff(old, next) {
		change := api.Change{App: next.Name, Key: setting.Key, From: setting.Text(old), To: setting.Text(next)}
		if setting.Key == "env" {
			change.From, change.To = differing(old.Env, next.Env), differing(next.Env, old.Env)
		} else if change.From == change.To {
			continue
		}
		d.result.Changes = append(d.result.Changes, change)
	}
}

// differing names the variables of env that other lacks or sets otherwise.
func differing(env, other spec.Env) string {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, value string) bool {
		same, ok := other[name]
		return ok && same == value
	})
	return env.String()
}

func (d *draft) merge(stored *spec.Env, shell spec.Env) *spec.Env {
	if len(shell) == 0 {
		return stored
	}
	if d.merged[stored] == nil {
		d.merged[stored] = new(stored.With(shell))
	}
	return d.merged[stored]
}

func (d *draft) freeName(name string) string {
	for n := 2; ; n++ {
		candidate := fmt.Sprintf("%s-%d", name, n)
		if _, taken := d.index[candidate]; !taken {
			return candidate
		}
	}
}

// shareShells has new definitions use an equal shell that is stored already.
// People start app after app from one terminal.
func (d *draft) shareShells() {
	var known []*spec.Env
	same := map[*spec.Env]*spec.Env{}
	for _, app := range d.Apps {
		if same[app.Shell] == nil {
			same[app.Shell] = app.Shell
			const recent = 8
			if at := slices.IndexFunc(known, func(e *spec.Env) bool { return maps.Equal(*e, *app.Shell) }); at >= 0 {
				same[app.Shell] = known[at]
			} else {
				known = append(known[max(0, len(known)-recent):], app.Shell)
			}
		}
	}
	for _, at := range d.touched {
		d.Apps[at].Shell = same[d.Apps[at].Shell]
	}
}

func wanted(app store.App) bool {
	return slices.ContainsFunc(app.Rows, func(row store.Row) bool { return row.Wanted })
}
