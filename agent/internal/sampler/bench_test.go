package sampler

import "testing"

func startApps(tb testing.TB, n int) []*app {
	apps := make([]*app, n)
	for i := range apps {
		apps[i] = startApp(tb, i)
	}
	return apps
}

// BenchmarkSweep sweeps 100 apps of one process each.
func BenchmarkSweep(b *testing.B) {
	apps := startApps(b, 100)
	scenarios := func(b *testing.B) {
		b.Run("idle", func(b *testing.B) { benchmarkSweep(b, apps, 0) })
		b.Run("one ran", func(b *testing.B) { benchmarkSweep(b, apps, 1) })
		b.Run("all ran", func(b *testing.B) { benchmarkSweep(b, apps, len(apps)) })
	}
	b.Run("alone", scenarios)
	b.Run("beside 5000", func(b *testing.B) {
		crowd := startApp(b, len(apps))
		b.Cleanup(func() { crowd.run("trap '' TERM; kill 0; wait") })
		crowd.run("i=0; while [ $i -lt 5000 ]; do sleep 600 & i=$((i+1)); done")
		scenarios(b)
	})
}

// benchmarkSweep makes the first ran apps look as if they had run before each sweep.
func benchmarkSweep(b *testing.B, apps []*app, ran int) {
	s := tracking(apps...)
	settle(b, s)
	samples := s.sweep(nil)
	b.ReportAllocs()
	for b.Loop() {
		for _, t := range s.table.targets[:ran] {
			t.Processes[0].Clock--
		}
		samples = s.sweep(samples[:0])
	}
}
