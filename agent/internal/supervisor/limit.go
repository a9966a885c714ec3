package supervisor

import (
	"fmt"
	"maps"
	"slices"

	"threepm/agent/api"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/store"
	"threepm/policy/spec"
	"threepm/procfs"
)

// Limit changes the limits of running apps, and restarts none.
func (s *Supervisor) Limit(request api.LimitRequest) (api.Result, error) {
	live := api.LimitKeys()
	for key := range maps.Keys(request.Patch) {
		if !slices.Contains(live, key) {
			return api.Result{}, api.Errorf(api.KindInvalid, "%s cannot change while an app runs; use restart", key)
		}
	}
	return s.editLimits(editing{}, func(d *draft) error {
		selected, err := s.selection(request.Targets)
		for _, part := range selected {
			if err := s.limit(d, d.index[part.name], request.Patch); err != nil {
				return invalid(part.name, err)
			}
		}
		return err
	})
}

// editLimits is edit for a change that may call relimit.
func (s *Supervisor) editLimits(how editing, change func(*draft) error) (api.Result, error) {
	var undo []func()
	result, err := s.edit(how, func(d *draft) error {
		defer func() { undo = d.undo }()
		return change(d)
	})
	if err != nil && result.Rows == nil { // nothing was saved
		for _, step := range undo {
			step()
		}
	}
	return result, err
}

// limit patches an app in the draft.
func (s *Supervisor) limit(d *draft, at int, patch spec.Patch) error {
	old := d.Apps[at].Definition
	next := &store.Definition{App: old.App, Shell: old.Shell}
	var err error
	if next.Spec, err = old.Spec.With(patch); err == nil {
		err = next.Spec.Validate()
	}
	if err != nil {
		return err
	}
	if err := s.relimit(d, s.trees(at), &old.Spec, &next.Spec); err != nil {
		return err
	}
	d.describe(&old.Spec, &next.Spec)
	d.Apps[at].Definition, d.touched = next, append(d.touched, at)
	return nil
}

// adjust readies a listed app to take new settings as it runs, and reports
// whether it can. One with a row that is down, or that its new limit would trip, cannot.
func (s *Supervisor) adjust(d *draft, app api.App) bool {
	at, exists := d.index[app.Spec.Name]
	if !exists || d.named[app.Spec.Name] || !changesInPlace(&d.Apps[at].Spec, &app.Spec) {
		return false
	}
	trees := s.trees(at)
	return len(trees) == len(d.Apps[at].Rows) && s.relimit(d, trees, &d.Apps[at].Spec, &app.Spec) == nil
}

// changesInPlace reports whether two specs differ only in what limit and scale change.
func changesInPlace(old, next *spec.Spec) bool {
	if (old.Instances == 0) != (next.Instances == 0) && next.ExecMode == spec.ModeAuto && len(next.Listen) == 0 {
		return false // having instances at all is what makes a Node server share its port
	}
	return !slices.ContainsFunc(spec.Diff(old, next), func(setting spec.Setting) bool {
		return setting.Key != "instances" && !slices.Contains(api.LimitKeys(), setting.Key)
	})
}

// relimit refuses limits that a tree is above, and else tells the kernel. That
// hears first: a guard that knew of a CPU limit before it did would trip.
func (s *Supervisor) relimit(d *draft, trees []tree, old, next *spec.Spec) error {
	if limit := next.MaxMemoryRestart; limit > 0 && (limit != old.MaxMemoryRestart || next.MemoryMetric != old.MemoryMetric) {
		for _, t := range trees {
			if used := s.weigh(t, next); used > limit {
				return fmt.Errorf("uses %s now, which is above %s; give more, or restart it with the limit", used.Rounded(), limit.Rounded())
			}
		}
	}
	for _, t := range trees {
		if t.inside == nil {
			continue
		}
		d.undo = append(d.undo, func() { _ = t.inside.Relimit(old) }) // the command fails anyway
		if err := t.inside.Relimit(next); err != nil {
			return err
		}
	}
	return nil
}

// A tree is what it takes to measure and limit a running row from outside the loop.
type tree struct {
	marker procfs.Marker
	leader int
	inside *enclosure.Enclosure // or nil
}

func (s *Supervisor) trees(at int) (trees []tree) {
	s.loop.call(func() {
		for _, r := range s.apps[at].rows {
			if i := r.running(); i != nil {
				marker := procfs.Marker{Lineage: i.record.Lineage, ID: r.id, Gen: i.record.Gen}
				trees = append(trees, tree{marker, i.record.Leader.PID, r.enclosure()})
			}
		}
	})
	return trees
}

// weigh measures a tree as the settings would. The last sample will not do:
// there may be none yet, and it may be by the other metric.
func (s *Supervisor) weigh(t tree, settings *spec.Spec) (used spec.Size) {
	var reader procfs.Reader
	leaderOnly := s.judgesLeader(settings) && t.inside == nil // the kernel counts the whole tree
	for _, member := range s.Members(t.marker) {
		if leaderOnly && member.PID != t.leader {
			continue
		}
		bytes, _ := reader.Resident(member.PID) // one that has gone holds nothing
		if settings.MemoryMetric == spec.MetricPSS {
			if share, err := reader.Proportional(member.PID); err == nil {
				bytes = share
			}
		}
		used += spec.Size(bytes)
	}
	return used
}
