package wide

import (
	"slices"
	"time"

	kernel "github.com/prometheus/procfs"

	"threepm/integration/internal/harness"
	"threepm/procfs"
)

const (
	usualPeriod = time.Second // the agent's default
	// quietSpell is how long an agent gets to return what a burst of work left behind.
	quietSpell = 3 * time.Second
)

// A round does the thing that is measured once, and says how long that took.
type round func() time.Duration

func timed(action func()) round {
	return func() time.Duration {
		began := time.Now()
		action()
		return time.Since(began)
	}
}

func (r rig) command(args ...string) round { return timed(func() { r.run("3pm", args...) }) }

// measure reports the median round, and the agent's CPU time for it. That
// includes what the agent does just after it has answered. prepare may be nil.
func (r rig) measure(prepare func(), next round) {
	var walls, cpus []time.Duration
	for r.Loop() {
		if prepare != nil {
			prepare()
		}
		pid := r.agentPID()
		before := r.cpuAtRest(pid)
		walls = append(walls, next())
		if !harness.Alive(pid) {
			pid, before = r.agentPID(), 0
		}
		cpus = append(cpus, r.cpuAtRest(pid)-before)
	}
	r.ReportMetric(float64(median(walls)), "ns/op")
	r.ReportMetric(milliseconds(median(cpus)), "agent-ms/op")
}

// measureDelay reports the median and the worst of some rounds, for when the
// agent is busy with something else.
func (r rig) measureDelay(next round) {
	const rounds = 10
	var walls []time.Duration
	for r.Loop() {
		for range rounds {
			walls = append(walls, next())
		}
	}
	r.ReportMetric(float64(median(walls)), "ns/op")
	r.ReportMetric(milliseconds(slices.Max(walls)), "worst-ms")
}

// measureLoad reports the share of a core that each named process uses.
func (r rig) measureLoad(pids map[string]int) {
	const window = 3 * usualPeriod
	before := map[string]time.Duration{}
	for name, pid := range pids {
		before[name] = r.cpu(pid)
	}
	for r.Loop() {
		time.Sleep(window)
	}
	for name, pid := range pids {
		r.ReportMetric(100*float64(r.cpu(pid)-before[name])/float64(r.Elapsed()), name+"-%core")
	}
	r.ReportMetric(0, "ns/op")
}

// reportMemory reports the PSS of the agent, and of its keeper.
func (r rig) reportMemory() {
	agent, err := kernel.NewProc(r.agentPID())
	r.check(err)
	stat, err := agent.Stat()
	r.check(err)
	for unit, pid := range map[string]int{"agent-MiB": stat.PID, "keeper-MiB": stat.PPID} {
		pss, err := new(procfs.Reader).Proportional(pid)
		r.check(err)
		r.ReportMetric(float64(pss)/(1<<20), unit)
	}
}

func (r rig) agentPID() int {
	r.Helper()
	agent, err := r.agent.Ping(r.Context())
	r.check(err)
	return agent.PID
}

func (r rig) cpu(pid int) time.Duration {
	r.Helper()
	used, ok := procfs.CPUTime(pid)
	if !ok {
		r.Fatalf("process %d has gone", pid)
	}
	return used
}

// cpuAtRest reads a process's CPU clock once that stands still, or a second has passed.
func (r rig) cpuAtRest(pid int) time.Duration {
	const pause = 10 * time.Millisecond // a running process's clock moves once a tick
	used := r.cpu(pid)
	for range time.Second / pause {
		time.Sleep(pause)
		before := used
		if used = r.cpu(pid); used == before {
			break
		}
	}
	return used
}

// poll waits for a condition more closely than [harness.Await], as the wait is timed.
func (r rig) poll(what string, met func() bool) {
	r.Helper()
	for deadline := time.Now().Add(2 * harness.Patience); !met(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
