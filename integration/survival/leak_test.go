package survival

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"threepm/integration/internal/harness"
	"threepm/policy"
	"threepm/policy/spec"
)

// heapSlack is what the collector may hold without any leak: it lets a small heap grow to 4 MiB.
const heapSlack = 5 << 20

type footprint struct{ memory, descriptors, parentDescriptors, goroutines int }

func (r *rig) footprint() footprint {
	agent := r.ping()
	f := footprint{goroutines: agent.Goroutines}
	for pid, count := range map[int]*int{agent.PID: &f.descriptors, r.parent: &f.parentDescriptors} {
		process, err := procfs.NewProc(pid)
		r.must(err)
		*count, err = process.FileDescriptorsLen()
		r.must(err)
		status, err := process.NewStatus()
		r.must(err)
		if pid == agent.PID {
			f.memory = int(status.RssAnon)
		}
	}
	return f
}

func (f footprint) within(limit footprint) error {
	if f.descriptors > limit.descriptors || f.parentDescriptors > limit.parentDescriptors || f.goroutines > limit.goroutines ||
		f.memory > limit.memory+heapSlack && !harness.Racing() {
		return fmt.Errorf("the agent grew from %+v to %+v", limit, f)
	}
	return nil
}

// respawn has rows with a ready channel and a log that cannot be written run that often in all.
func (r *rig) respawn(times int) {
	const instances = 4
	s := r.settings("brief", "/bin/echo", "line")
	s.Instances, s.MaxRestarts, s.OutFile, s.WaitReady = instances, times/instances, "/dev/full", true
	s.MinUptime, s.RestartDelay = spec.Duration(time.Hour), new(spec.Duration(0))
	r.must(r.start(s))
	for runs := 0; runs < times; {
		r.must(harness.Await(func() error {
			rows, err := r.Summaries(r.t.Context())
			now := 0
			for _, row := range rows {
				now += row.UnstableRestarts
			}
			if now <= runs {
				return fmt.Errorf("the respawns end at %d: %w", runs, err)
			}
			runs = now
			return nil
		}))
		time.Sleep(50 * time.Millisecond) // leaves the agent to its work
	}
	r.awaitStatus(policy.Errored)
}

func TestRespawnsLeakNothing(t *testing.T) {
	r := newRig(t)
	r.respawn(100)
	early := r.footprint()
	r.respawn(10_000)
	r.must(harness.Await(func() error { return r.footprint().within(early) }))
	t.Logf("after 100: %+v; after 10,000: %+v", early, r.footprint())
}

func TestUpdatesAndCrashesLeakNothing(t *testing.T) {
	r := newRig(t)
	r.must(r.start(r.settings("idle", "sleep", "600")))
	cycle := func() {
		r.must(r.killAgent())
		r.ping()
		r.cli("restart", "idle")
	}
	cycle()
	r.cli("update")
	early := r.footprint()
	for range 10 {
		cycle()
	}
	for range 10 {
		r.cli("update")
	}
	r.must(harness.Await(func() error { return r.footprint().within(early) }))
}
