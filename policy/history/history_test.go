package history

import (
	"testing"
	"time"
	"unsafe"

	"threepm/policy"
)

const epoch = policy.Time(time.Minute)

// fill samples once a second, a little late each time, as the sampler does.
func fill(s *Series, seconds int, memory func(second int) int64) policy.Time {
	now := epoch
	for second := range seconds {
		now = epoch.Add(time.Duration(second) * (time.Second + time.Millisecond))
		s.Stay(now)
		s.Add(now, time.Second, Point{memory(second), 12.5})
	}
	return now
}

func TestASeriesFitsIn2KB(t *testing.T) {
	if size := unsafe.Sizeof(Series{}); size > 2000 {
		t.Errorf("a series takes %d bytes", size)
	}
}

func TestASeriesKeepsThePeaksOfTheLastHour(t *testing.T) {
	var s Series
	now := fill(&s, 3*3600, func(second int) int64 {
		switch second {
		case 3600:
			return 900 << 20 // too long ago
		case 2*3600 + 100:
			return 500 << 20
		}
		return 100 << 20
	})
	points, step := s.Points(now)
	if span := time.Duration(len(points)) * step; span != time.Hour {
		t.Errorf("the points span %s", span)
	}
	var peak int64
	for _, p := range points {
		if peak = max(peak, p.MemoryBytes); p.MemoryBytes == 0 || p.CPUPercent != 12.5 {
			t.Fatalf("a point is %+v", p)
		}
	}
	if peak != 500<<20 {
		t.Errorf("the peak is %d", peak)
	}
}

func TestTimeThatARowDidNotRunIsEmpty(t *testing.T) {
	var s Series
	now := fill(&s, 10, func(int) int64 { return 1 << 20 })
	points, _ := s.Points(now.Add(5 * time.Second))
	if len(points) != 15 || points[9].MemoryBytes != 1<<20 || points[10] != (Point{}) {
		t.Errorf("got %v", points)
	}
	if points, _ = s.Points(now.Add(100 * time.Hour)); points[0] != (Point{}) {
		t.Errorf("after days, got %v", points[0])
	}
}

func TestTimeLeftIsForSteadyGrowthAlone(t *testing.T) {
	for name, test := range map[string]struct {
		memory func(second int) int64
		want   time.Duration // 0 for no forecast
	}{
		"a leak":     {func(second int) int64 { return int64(101+second) << 20 }, 100 * time.Second},
		"flat":       {func(int) int64 { return 100 << 20 }, 0},
		"warming up": {func(second int) int64 { return int64(100+min(second, 10)) << 20 }, 0},
		"a sawtooth": {func(second int) int64 { return int64(100+second%10) << 20 }, 0},
		"shrinking":  {func(second int) int64 { return int64(250-second) << 20 }, 0},
	} {
		var s Series
		now := fill(&s, 100, test.memory)
		points, step := s.Points(now)
		left, ok := TimeLeft(points, step, 300<<20)
		if ok != (test.want != 0) || left.Round(time.Second) != test.want {
			t.Errorf("%s: got %s, %t; want %s", name, left, ok, test.want)
		}
	}
}

func TestAnIdleTreeKeepsItsLastSample(t *testing.T) {
	for _, idle := range []time.Duration{10 * time.Second, 100 * time.Hour} {
		var s Series
		now := fill(&s, 3, func(int) int64 { return 1 << 20 }).Add(idle)
		s.Stay(now)
		points, step := s.Points(now)
		if span := time.Duration(len(points)) * step; span != min(Span, 2*time.Second+idle) {
			t.Errorf("after %s the points span %s", idle, span)
		}
		for _, p := range points {
			if p.MemoryBytes != 1<<20 {
				t.Fatalf("after %s a point is %+v", idle, p)
			}
		}
	}
}
