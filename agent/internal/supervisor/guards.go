package supervisor

import (
	"threepm/agent/internal/sampler"
	"threepm/policy"
	"threepm/policy/history"
	"threepm/policy/spec"
	"threepm/procfs"
)

// A reading is what one sample tells a row's guards.
type reading struct {
	row    *row
	memory policy.MemorySampled
	cpu    policy.CPUSampled
	// over says that a guard may trip. It must then name the heaviest of members.
	over    bool
	members []sampler.Member
	cwd     string
}

// Sampled feeds a sweep to the guards, and keeps it for showing.
func (s *Supervisor) Sampled(samples []sampler.Sample) {
	var excesses []reading
	s.loop.call(func() {
		now := s.Now()
		for at := range samples {
			r, i := s.sampled(samples[at].Marker)
			if i == nil {
				continue
			}
			s.keepSample(r, i, &samples[at], now)
			if read := s.read(r, i); read.over {
				excesses = append(excesses, read)
			} else if r.hasUseForReadings() {
				s.judge(read)
			}
		}
	})
	for _, read := range excesses { // a member's name takes the disk, which the loop must not wait for
		read.memory.Heaviest, read.cpu.Heaviest = heaviestInMemory(read.members, read.cwd), heaviestInCPU(read.members, read.cwd)
		s.loop.call(func() { s.judge(read) })
	}
}

// sampled returns the running incarnation that a marker names, or nil.
func (s *Supervisor) sampled(marker procfs.Marker) (*row, *incarnation) {
	if r := s.rows[marker.ID]; r != nil {
		if i := r.incarnation(marker.Gen); i != nil && i.process != nil && i.record.Lineage == marker.Lineage {
			return r, i
		}
	}
	return nil, nil
}

func (s *Supervisor) keepSample(r *row, i *incarnation, sample *sampler.Sample, now policy.Time) {
	r.keepHistory(i, now)
	i.sample = *sample
	if r.history == nil {
		r.history = &history.Series{}
	}
	judged, _ := s.judged(r.spec(), sample)
	r.history.Add(now, s.SamplePeriod, history.Point{MemoryBytes: judged.MemoryBytes, CPUPercent: judged.CPUPercent})
}

// read puts an incarnation's last sample as the guards take it.
func (s *Supervisor) read(r *row, i *incarnation) reading {
	settings, tree, leader := r.spec(), i.sample.Tree, i.sample.Leader
	if s.LeaderOnly {
		tree = leader
	}
	inside := i.process.Enclosure()
	capped := inside != nil && inside.CPUCapped()
	judged, members := s.judged(settings, &i.sample)
	return reading{
		row: r, members: members, cwd: settings.Cwd,
		memory: policy.MemorySampled{Gen: i.record.Gen, Tree: tree.MemoryBytes, Leader: leader.MemoryBytes, Period: s.SamplePeriod},
		cpu:    policy.CPUSampled{Gen: i.record.Gen, Tree: tree.CPUPercent, Leader: leader.CPUPercent, Period: s.SamplePeriod, Capped: capped},
		over: exceeds(judged.MemoryBytes, int64(settings.MaxMemoryRestart)) ||
			!capped && exceeds(judged.CPUPercent, float64(settings.MaxCPUPercent)),
	}
}

func exceeds[N int64 | float64](figure, limit N) bool { return limit > 0 && figure > limit }

// hasUseForReadings spares rows without limits their steps. One whose limit was
// lifted during its guard_window needs a last one, to end that.
func (r *row) hasUseForReadings() bool {
	settings, current := r.spec(), &r.state.Current
	return settings.MaxMemoryRestart > 0 || settings.MaxCPUPercent > 0 || current.MemoryOver != 0 || current.CPUOver != 0
}

func (s *Supervisor) judge(read reading) {
	s.step(read.row, read.memory)
	s.step(read.row, read.cpu)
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
