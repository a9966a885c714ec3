package supervisor

import (
	"threepm/agent/internal/sampler"
	"threepm/policy"
	"threepm/policy/history"
	"threepm/policy/spec"
)

// An excess is a guard's event that may trip it, and so must name the heaviest member.
type excess struct {
	row *row
	// event reads the disk for that name, which the loop must not.
	event func() policy.Event
}

// Sampled feeds a sweep to the guards, and keeps it for showing.
func (s *Supervisor) Sampled(samples []sampler.Sample) {
	var excesses []excess
	s.loop.call(func() {
		now := s.Now()
		for i := range samples {
			if r := s.rows[samples[i].Marker.ID]; r != nil {
				excesses = append(excesses, s.judge(r, &samples[i], now)...)
			}
		}
	})
	for _, over := range excesses {
		event := over.event()
		s.loop.call(func() { s.step(over.row, event) })
	}
}

// judge steps a row with the figures that are within its limits, and returns the rest.
func (s *Supervisor) judge(r *row, sample *sampler.Sample, now policy.Time) (excesses []excess) {
	gen, settings := sample.Marker.Gen, r.spec()
	i := r.incarnation(gen)
	if i == nil || i.process == nil || i.record.Lineage != sample.Marker.Lineage {
		return nil
	}
	r.keepHistory(i, now)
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
			excesses = append(excesses, excess{r, func() policy.Event {
				named := event
				named.Heaviest = heaviestInMemory(members, settings.Cwd)
				return named
			}})
		} else {
			s.step(r, event)
		}
	}
	if limit := float64(settings.MaxCPUPercent); limit > 0 {
		inside := i.process.Enclosure()
		event := policy.CPUSampled{Gen: gen, Tree: tree.CPUPercent, Leader: leader.CPUPercent, Period: s.SamplePeriod}
		event.Capped = inside != nil && inside.CPUCapped()
		if judged.CPUPercent > limit && !event.Capped {
			excesses = append(excesses, excess{r, func() policy.Event {
				named := event
				named.Heaviest = heaviestInCPU(members, settings.Cwd)
				return named
			}})
		} else {
			s.step(r, event)
		}
	}
	return excesses
}

// judged returns the part of a sample that the guards will look at, for telling the user.
func (s *Supervisor) judged(settings *spec.Spec, sample *sampler.Sample) (sampler.Usage, []sampler.Member) {
	if s.judgesLeader(settings) {
		return sample.Leader, sample.Members[:min(1, len(sample.Members))]
	}
	return sample.Tree, sample.Members
}

func (s *Supervisor) judgesLeader(settings *spec.Spec) bool {
	return s.LeaderOnly || settings.LimitScope == spec.ScopeLeader
}
