// Package history owns a row's last hour of usage, and the trend in it.
package history

import (
	"math"
	"time"

	"threepm/policy"
)

const (
	// Span is how far back a series reaches.
	Span = time.Hour
	// capacity keeps a series, at six bytes a point, under 2 KB.
	capacity = 256
	// maxStep is the step at which a full series covers the span.
	maxStep = Span / capacity
)

// A Series holds the peaks of equal steps of time. It starts at the sampler's
// period and grows coarser until it covers [Span]. The zero value is empty.
type Series struct {
	start policy.Time // of the first point
	step  time.Duration
	n     int   // points in use
	last  Point // the latest sample
	// In KiB and tenths of a percent. A step with no sample has no memory.
	memory [capacity]uint32
	cpu    [capacity]uint16
}

// A Point is the highest figures of one step.
type Point struct {
	MemoryBytes int64
	CPUPercent  float64
}

// Add takes a sample.
func (s *Series) Add(now policy.Time, period time.Duration, sample Point) {
	// After so long a gap, no point is recent enough to show.
	stale := now.Sub(s.start) > 3*Span+2*capacity*s.step
	if s.step == 0 || stale {
		*s = Series{start: now, step: period}
	}
	s.last = sample
	s.put(s.reach(now))
}

// Stay says that the last sample has held until now. An idle tree is not
// sampled again until it changes.
func (s *Series) Stay(now policy.Time) {
	if s.step == 0 {
		return
	}
	at := s.reach(now)
	if s.memory[at] != 0 {
		return
	}
	s.n = at // the present step is left to the next sample
	for i := at - 1; i >= 0 && s.memory[i] == 0; i-- {
		s.put(i)
	}
}

// put raises a point to the last sample. Memory is at least 1, as 0 marks a gap.
func (s *Series) put(at int) {
	s.memory[at] = max(s.memory[at], uint32(min(max(1, s.last.MemoryBytes>>10), math.MaxUint32)))
	s.cpu[at] = max(s.cpu[at], uint16(min(math.Round(s.last.CPUPercent*10), math.MaxUint16)))
}

// reach makes room for the point that now falls in, and returns its index. A
// full series first merges its points in pairs and, at maxStep, drops the oldest.
func (s *Series) reach(now policy.Time) int {
	at := int(now.Sub(s.start) / s.step)
	for ; at >= capacity && s.step < maxStep; at /= 2 {
		for i := range capacity / 2 {
			s.memory[i], s.cpu[i] = max(s.memory[2*i], s.memory[2*i+1]), max(s.cpu[2*i], s.cpu[2*i+1])
		}
		s.forget(capacity / 2)
		s.step *= 2
	}
	if over := at - (capacity - 1); over > 0 {
		kept := max(0, capacity-over)
		copy(s.memory[:], s.memory[capacity-kept:])
		copy(s.cpu[:], s.cpu[capacity-kept:])
		s.forget(kept)
		s.start, at = s.start.Add(time.Duration(over)*s.step), capacity-1
	}
	s.n = at + 1
	return at
}

func (s *Series) forget(from int) {
	clear(s.memory[from:])
	clear(s.cpu[from:])
}

// Points returns the last [Span] up to now, oldest first, and the step between
// them. Where the row did not run, they are zero.
func (s Series) Points(now policy.Time) ([]Point, time.Duration) {
	if s.step == 0 {
		return nil, 0
	}
	last := s.n
	if s.reach(now); s.n == last+1 { // the next sample is not yet due
		s.n = last
	}
	points := make([]Point, s.n)
	for i := range points {
		points[i] = Point{int64(s.memory[i]) << 10, float64(s.cpu[i]) / 10}
	}
	return points[max(0, s.n-int((Span+s.step-1)/s.step)):], s.step
}
