package supervisor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kballard/go-shellquote"

	"threepm/agent/api"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/spec"
)

// smallestProgram is less memory than any process holds.
const smallestProgram = 256 << 10

// A beginning is what becomes of the rows that a definition adds.
type beginning int

const (
	started   beginning = iota
	scheduled           // left to the app's schedule, if it has one
	stopped
)

// admit adds an app.
func (d *draft) admit(next *store.Definition, request *api.StartRequest) error {
	at := d.add(next.Spec.Name)
	switch {
	case request.Stopped:
		return d.define(at, next, stopped)
	case !next.Spec.Autostart:
		return d.define(at, next, scheduled)
	default:
		return d.define(at, next, started)
	}
}

// replace gives an app a new definition, and restarts or reloads the rows with
// the given ids or, for nil, all of them.
func (d *draft) replace(at int, next *store.Definition, ids []int) error {
	old := d.Apps[at]
	shares, reloading := d.sharing[old.Spec.Name]
	if shares {
		if next.Spec.ExecMode == spec.ModeFork && len(next.Spec.Listen) == 0 {
			return errors.New("cannot be reloaded out of sharing its sockets, as the new one could not bind them; use restart")
		}
		d.trials[at] = &trial{from: old.Definition, to: next, ids: ids}
		return d.check(old, next, len(old.Rows))
	}
	if reloading {
		d.result.Notices = append(d.result.Notices, old.Spec.Name+
			" does not get its sockets from the agent, so its reload is a restart; for one without a gap, give it instances (Node, on TCP) or listen")
	}
	if ids != nil {
		if err := d.check(old, next, len(old.Rows)); err != nil {
			return err
		}
		d.Apps[at].Definition, d.touched = next, append(d.touched, at)
	} else if err := d.define(at, next, started); err != nil {
		return err
	}
	for i, row := range d.Apps[at].Rows {
		if !d.surplus[row.ID] && (ids == nil || slices.Contains(ids, row.ID)) {
			d.Apps[at].Rows[i].Wanted, d.restart[row.ID] = true, true
		}
	}
	return nil
}

// accept makes the definition that passed a trial its app's.
func (d *draft) accept(t *trial) error {
	at, exists := d.index[t.from.Spec.Name]
	if !exists || d.Apps[at].Definition != t.from {
		return errors.New("another command changed the app meanwhile")
	}
	next := &store.Definition{App: t.to.App, Shell: t.to.Shell} // the loop reads the other
	if len(spec.Diff(&t.from.Spec, &next.Spec)) == 0 {
		d.Apps[at].Definition, d.touched = next, append(d.touched, at)
		return nil
	}
	return d.define(at, next, started)
}

// rescale changes an app's instances.
func (d *draft) rescale(name string, request api.ScaleRequest) error {
	at := d.index[name]
	old, count := d.Apps[at], request.Instances
	if request.Relative {
		count += len(old.Rows)
	}
	if count < 1 || count > spec.MaxRows {
		return fmt.Errorf("cannot have %d instances; give from 1 to %d, or stop or delete the app", count, spec.MaxRows)
	}
	next := &store.Definition{App: old.App, Shell: old.Shell}
	next.Spec.Instances = spec.Instances(count)
	if old.Spec.Instances == 0 && old.Spec.ExecMode == spec.ModeAuto && len(old.Spec.Listen) == 0 && count > 1 {
		d.result.Notices = append(d.result.Notices, name+
			" was started without instances, so it keeps any port to itself; for a Node server, share it with: 3pm restart "+shellquote.Join(name))
	}
	if !wanted(old) {
		return d.define(at, next, stopped)
	}
	return d.define(at, next, started)
}

// define gives an app a definition and the rows that it asks for: the instances
// from 0 up, and no others. It restarts none.
func (d *draft) define(at int, next *store.Definition, how beginning) error {
	app, start := &d.Apps[at], how == started
	count := int(next.Spec.Instances)
	if count < 0 { // only these depend on the host
		count = next.Spec.Instances.Count(d.cpus())
	}
	count = max(1, count)
	if start {
		if err := d.check(*app, next, count); err != nil {
			return err
		}
	}
	if limit := next.Spec.MaxMemoryRestart; limit > 0 && limit < smallestProgram {
		d.result.Notices = append(d.result.Notices, fmt.Sprintf(
			"%s: max_memory_restart is %s, in which no program runs; a bare number is bytes, so write a unit, as in 512M", next.Spec.Name, limit.Rounded()))
	}
	if app.Definition != nil {
		d.describe(&app.Spec, &next.Spec)
	}
	app.Definition, d.touched = next, append(d.touched, at)
	if err := d.grow(count - len(app.Rows)); err != nil {
		return err
	}
	has := make([]bool, count)
	for _, row := range app.Rows {
		if row.Instance < count {
			has[row.Instance] = true
		} else {
			d.surplus[row.ID] = true
		}
	}
	for instance := range count {
		if !has[instance] {
			app.Rows = append(app.Rows, store.Row{ID: d.NextID, Instance: instance, Wanted: start})
			d.restart[d.NextID] = start
			d.NextID++
		}
	}
	for i, row := range app.Rows {
		if how == scheduled && next.Spec.CronRestart != "" && !d.surplus[row.ID] {
			app.Rows[i].Wanted, d.enlist[row.ID] = true, true
		}
	}
	return nil
}

// check refuses a definition whose spawn is sure to fail, as that must not cost
// an app that runs. A new app's log files are left for its spawn to report.
func (d *draft) check(old store.App, next *store.Definition, rows int) error {
	plan := spawn.Plan{Spec: &next.Spec, Shell: *next.Shell, Rows: rows}
	if old.Definition != nil {
		plan.Route = logs.RouteFor(&next.Spec, "", old.Rows[0].ID, len(old.Rows))
	}
	return spawn.Check(plan)
}

// checkOrder refuses a depends_on that could never be met.
func (d *draft) checkOrder() error {
	needs := map[string][]string{}
	for at, app := range d.Apps {
		s := &app.Spec
		if t, tried := d.trials[at]; tried {
			s = &t.to.Spec
		}
		if len(s.DependsOn) == 0 {
			continue
		}
		needs[s.Name] = s.DependsOn
		for _, need := range s.DependsOn {
			// A dependency that has been deleted since holds nobody up.
			accepted := d.startWanted || at < len(d.before) && slices.Contains(d.before[at].Spec.DependsOn, need)
			if _, known := d.index[need]; !known && !accepted {
				return fmt.Errorf("depends_on names an unknown app: %s -> %s; start the two together, or that one first", s.Name, need)
			}
		}
	}
	_, err := policy.Depths(needs)
	return err
}
