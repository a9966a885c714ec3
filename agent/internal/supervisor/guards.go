package supervisor

import (
	"fmt"
	"maps"
	"slices"

	"threepm/agent/api"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/history"
	"threepm/policy/spec"
)

// Sampled feeds a sweep to the guards, and keeps it for showing.
func (s *Supervisor) Sampled(samples []sampler.Sample) {
	s.loop.call(func() {
		now := s.Now()
		for i := range samples {
			if r := s.rows[samples[i].Marker.ID]; r != nil {
				s.judge(r, &samples[i], now)
			}
		}
	})
}

func (s *Supervisor) judge(r *row, sample *sampler.Sample, now policy.Time) {
	gen, settings := sample.Marker.Gen, r.spec()
	i := r.incarnation(gen)
	if i == nil || i.process == nil || i.record.Lineage != sample.Marker.Lineage {
		return
	}
	i.sample = *sample
	judged, members := s.judged(settings, sample)
	if r.history == nil {
		r.history = &history.Series{}
	}
	r.history.Add(now, s.SamplePeriod, history.Point{MemoryBytes: judged.MemoryBytes, CPUPercent: judged.CPUPercent})
	tree, leader := sample.Tree, sample.Leader
	if s.LeaderOnly {
		tree = leader
	}
	if limit := int64(settings.MaxMemoryRestart); limit > 0 {
		event := policy.MemorySampled{Gen: gen, Tree: tree.MemoryBytes, Leader: leader.MemoryBytes, Period: s.SamplePeriod}
		if judged.MemoryBytes > limit {
			event.Heaviest = heaviestInMemory(members)
		}
		s.step(r, event)
	}
	if limit := float64(settings.MaxCPUPercent); limit > 0 {
		inside := i.process.Enclosure()
		event := policy.CPUSampled{Gen: gen, Tree: tree.CPUPercent, Leader: leader.CPUPercent, Period: s.SamplePeriod}
		if event.Capped = inside != nil && inside.CPUCapped(); judged.CPUPercent > limit {
			event.Heaviest = heaviestInCPU(members)
		}
		s.step(r, event)
	}
}

// judged returns the part of a sample that the guards will look at, for telling the user.
func (s *Supervisor) judged(settings *spec.Spec, sample *sampler.Sample) (sampler.Usage, []sampler.Member) {
	if s.LeaderOnly || settings.LimitScope == spec.ScopeLeader {
		return sample.Leader, sample.Members[:min(1, len(sample.Members))]
	}
	return sample.Tree, sample.Members
}

// Limit changes the limits of running apps, and restarts none.
func (s *Supervisor) Limit(request api.LimitRequest) (api.Result, error) {
	live := api.LimitKeys()
	for key := range maps.Keys(request.Patch) {
		if !slices.Contains(live, key) {
			return api.Result{}, api.Errorf(api.KindInvalid, "%s cannot change while an app runs; use restart", key)
		}
	}
	var undo []func()
	result, err := s.edit(editing{}, func(d *draft) error {
		selected, err := s.selection(request.Targets)
		for _, part := range selected {
			if err := s.limit(d, d.index[part.name], request.Patch, &undo); err != nil {
				return invalid(part.name, err)
			}
		}
		return err
	})
	if err != nil && result.Rows == nil { // nothing was saved
		for _, step := range undo {
			step()
		}
	}
	return result, err
}

// limit patches an app in the draft. The kernel hears first: a guard that knew
// of a CPU limit before it did would trip.
func (s *Supervisor) limit(d *draft, at int, patch spec.Patch, undo *[]func()) error {
	old := d.Apps[at].Definition
	next := &store.Definition{App: old.App, Shell: old.Shell}
	var err error
	if next.Spec, err = old.Spec.With(patch); err == nil {
		err = next.Spec.Validate()
	}
	if err != nil {
		return err
	}
	used, enclosures := s.inUse(at, &next.Spec)
	if limit := next.Spec.MaxMemoryRestart; limit > 0 && limit != old.Spec.MaxMemoryRestart && used > limit {
		return fmt.Errorf("uses %s now, which is above %s; give more, or restart it with the limit", used.Rounded(), limit.Rounded())
	}
	for _, inside := range enclosures {
		*undo = append(*undo, func() { _ = inside.Relimit(&old.Spec) }) // the command fails anyway
		if err := inside.Relimit(&next.Spec); err != nil {
			return err
		}
	}
	d.describe(&old.Spec, &next.Spec)
	d.Apps[at].Definition, d.touched = next, append(d.touched, at)
	return nil
}

// inUse returns the memory of an app's heaviest row, and what its rows run inside.
func (s *Supervisor) inUse(at int, settings *spec.Spec) (used spec.Size, enclosures []*enclosure.Enclosure) {
	s.loop.call(func() {
		for _, r := range s.apps[at].rows {
			if i := r.running(); i != nil {
				usage, _ := s.judged(settings, &i.sample)
				if r.enclosure() != nil { // the kernel counts the whole tree
					usage, enclosures = i.sample.Tree, append(enclosures, r.enclosure())
				}
				used = max(used, spec.Size(usage.MemoryBytes))
			}
		}
	})
	return used, enclosures
}
