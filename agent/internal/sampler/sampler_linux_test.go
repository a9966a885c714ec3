//go:build !portable

package sampler

import (
	"strconv"
	"syscall"
	"testing"
	"time"

	"threepm/procfs"
)

func TestMetricChangesWhileTheTreeIsIdle(t *testing.T) {
	a := startApp(t, 0)
	for range 4 {
		a.sleeper(child)
	}
	s := tracking(a)
	settle(t, s)
	rss := sample(s).Tree.MemoryBytes

	a.PSS = true
	s.Track(a.Target)
	for range refreshSweeps + 1 { // a refresh must not bring RSS back
		got := sample(s)
		var sum int64
		for _, m := range got.Members {
			sum += m.MemoryBytes
		}
		if sum == 0 || sum > rss/2 || sum != got.Tree.MemoryBytes {
			t.Fatalf("PSS is %d and the members' %d, beside an RSS of %d", got.Tree.MemoryBytes, sum, rss)
		}
	}

	a.PSS = false
	s.Track(a.Target)
	if got := sample(s).Tree.MemoryBytes; got <= rss/2 {
		t.Errorf("back under RSS the tree has %d, and had %d", got, rss)
	}
}

func TestCPUOfChildren(t *testing.T) {
	a := startApp(t, 0)
	s := tracking(a)
	burn := func() procfs.Identity {
		kid := a.fork(busy + " & echo $!")
		awaitCPU(t, kid.PID, 300*time.Millisecond)
		return kid
	}
	reap := func(kid procfs.Identity) { a.run("kill -9 " + strconv.Itoa(kid.PID) + "; wait") }

	if _, most := cpuDuring(s, func() { reap(burn()) }); most < 250*time.Millisecond {
		t.Errorf("a child that no sweep saw counted for %v of its 300ms", most)
	}
	kid := burn()
	_ = kid.Signal(syscall.SIGSTOP)
	if least, _ := cpuDuring(s, func() { reap(kid) }); least > 100*time.Millisecond {
		t.Errorf("reaping a sampled child counted %v again", least)
	}
}

func TestIdleSweepAllocatesAndListsNothing(t *testing.T) {
	apps := startApps(t, 10)
	s := tracking(apps...)
	s.table.period = time.Hour // however slowly they started, they are fresh
	listings := 0
	s.table.finder.list = func() ([]int, error) { listings++; return procfs.PIDs() }
	settle(t, s)
	if listings > 0 && s.table.finder.lastPID() >= apps[0].Leader.PID {
		t.Errorf("a cold start listed the processes %d times", listings)
	}
	samples := s.sweep(nil)
	if allocs := testing.AllocsPerRun(1, func() {
		for range refreshSweeps {
			samples = s.sweep(samples[:0])
		}
	}); allocs > 0 {
		t.Errorf("%d idle sweeps allocated %v times", refreshSweeps, allocs)
	}
}
