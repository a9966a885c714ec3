package wide

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// BenchmarkSampling measures the agent's CPU with 100 idle apps and one busy
// one, as the busy app or the rest of the host grows.
func BenchmarkSampling(b *testing.B) {
	r := newRig(b, build(b), usualPeriod)
	r.start(r.idleApps(100)...)
	for _, load := range []struct {
		name          string
		app, stranger []string
	}{
		{name: "alone", app: []string{"busy"}},
		{name: "5000-strangers", app: []string{"busy"}, stranger: []string{"tree", "5000"}},
		{name: "forking-host", app: []string{"busy"}, stranger: []string{"fork"}},
		{name: "1000-members", app: []string{"tree", "999"}},
		{name: "500-threads", app: []string{"threads", "500"}},
	} {
		r.sub(load.name, func(r rig) {
			if load.stranger != nil {
				r.startStranger(load.stranger)
			}
			r.start(r.reporter("busy", load.app...))
			r.awaitReport()
			time.Sleep(quietSpell)
			before := r.forks()
			r.measureLoad(map[string]int{"agent": r.agentPID()})
			r.ReportMetric(float64(r.forks()-before)/r.Elapsed().Seconds(), "host-forks/s")
			r.done(r.agent.Delete(r.Context(), "busy"))
		})
	}
}

// forks counts the processes and threads that the host has made.
func (r rig) forks() uint64 {
	proc, err := procfs.NewDefaultFS()
	r.check(err)
	stat, err := proc.Stat()
	r.check(err)
	return stat.ProcessCreated
}

// startStranger runs the app outside the agent, until the benchmark ends.
func (r rig) startStranger(args []string) {
	stranger := r.Command(context.Background(), filepath.Join(r.Bin, "app"), append([]string{r.reports.Name()}, args...)...)
	r.check(stranger.Start())
	r.Cleanup(func() {
		r.check(stranger.Process.Signal(os.Interrupt))
		_ = stranger.Wait() // it fails by the signal
	})
	r.awaitReport()
}
