package wide

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/integration/internal/harness"
	"threepm/policy"
	"threepm/policy/spec"
)

// BenchmarkApps times each command at each number of idle apps.
func BenchmarkApps(b *testing.B) {
	bin := build(b)
	for _, n := range []int{1, 100, 1000, 5000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			r := newRig(b, bin, usualPeriod)
			apps := r.idleApps(n)
			file := r.file("all", apps...)
			// Some rounds need the apps running, whichever of the others were selected.
			running := func(name string, run func(rig)) {
				r.sub(name, func(r rig) {
					if r.online() != n {
						r.run("3pm", "start", file)
					}
					run(r)
				})
			}
			r.sub("validate", func(r rig) { r.measure(nil, r.command("validate", file)) })
			r.sub("start/cli", func(r rig) { r.measure(r.deleteAll, r.command("start", file)) })
			running("idle", benchmarkIdle)
			running("ls/cli", func(r rig) { r.measure(nil, r.command("ls")) })
			running("ls/json", func(r rig) { r.measure(nil, r.command("ls", "--json")) })
			running("ls/go", func(r rig) { r.measure(nil, timed(func() { r.done(r.agent.Summaries(r.Context())) })) })
			running("ls/node", func(r rig) { r.measure(nil, r.node("list")) })
			running("one-more", benchmarkOneMore)
			running("respawn", func(r rig) { r.measure(nil, r.restarts(r.reporter("victim", "idle"), syscall.SIGKILL)) })
			running("stop/cli", func(r rig) { r.measure(r.startStopped, r.command("stop", "all")) })
			running("update", func(r rig) { r.measure(nil, r.command("update")) })
			running("adopt", func(r rig) { r.measure(nil, r.adoption(n)) })
			running("stop/adopted", func(r rig) {
				r.measure(func() { r.startStopped(); r.adoption(n)() }, r.command("stop", "all"))
			})
			if n > 1000 {
				return // the clients add nothing to learn, and these rounds are long
			}
			r.sub("start/go", func(r rig) { r.measure(r.deleteAll, r.startByClient(apps)) })
			running("stop/go", func(r rig) { r.measure(r.startStopped, timed(func() { r.done(r.agent.Stop(r.Context(), "all")) })) })
			r.sub("start/node", func(r rig) { r.measure(r.deleteAll, r.node("start", file)) })
		})
	}
}

// BenchmarkSpawn times a respawn that is a plain fork and exec, and one that
// goes through the helper, as those of an app with listen do.
func BenchmarkSpawn(b *testing.B) {
	r := newRig(b, build(b), usualPeriod)
	r.sub("plain", func(r rig) { r.measure(nil, r.restarts(r.reporter("plain", "idle"), syscall.SIGKILL)) })
	r.sub("helper", func(r rig) {
		port, err := harness.FreePort()
		r.check(err)
		app := with(r.reporter("listener", "idle"), spec.Patch{"listen": []string{fmt.Sprint("127.0.0.1:", port)}})
		r.measure(nil, r.restarts(app, syscall.SIGKILL))
	})
}

func benchmarkIdle(r rig) {
	time.Sleep(quietSpell)
	r.measureLoad(map[string]int{"agent": r.agentPID()})
	r.reportMemory()
}

func benchmarkOneMore(r rig) {
	start := r.command("start", filepath.Join(r.Bin, "app"), "--name", "extra", "--", "-", "idle")
	remove := func() { r.done(r.agent.Delete(r.Context(), "extra")) }
	start()
	r.measure(remove, start)
	remove()
}

// adoption kills the agent, and lasts until its successor lists the same n processes.
func (r rig) adoption(n int) round {
	return func() time.Duration {
		before, pid := r.leaders(), r.agentPID()
		took := timed(func() {
			r.check(syscall.Kill(pid, syscall.SIGKILL))
			r.poll("the next agent", func() bool {
				agent, err := r.agent.Ping(r.Context())
				return err == nil && agent.PID != pid && r.online() == n
			})
		})()
		if !slices.Equal(before, r.leaders()) {
			r.Fatal("the next agent restarted apps instead of adopting them")
		}
		return took
	}
}

// leaders lists the pids of the rows that are online.
func (r rig) leaders() (pids []int) {
	rows, err := r.agent.Summaries(r.Context())
	r.check(err)
	for _, row := range rows {
		if row.Status == policy.Online {
			pids = append(pids, *row.PID)
		}
	}
	return pids
}

func (r rig) online() int { return len(r.leaders()) }

func (r rig) startStopped() {
	if r.online() == 0 {
		r.run("3pm", "start", "all")
	}
}

func (r rig) deleteAll() {
	rows, err := r.agent.Summaries(r.Context())
	if r.check(err); len(rows) > 0 {
		r.done(r.agent.Delete(r.Context(), "all"))
	}
}

func (r rig) startByClient(apps []spec.Patch) round {
	request := api.StartRequest{Shell: spec.ParseEnviron(r.Environ())}
	for _, app := range apps {
		settings, err := spec.Default().With(app)
		r.check(err)
		request.Apps = append(request.Apps, api.App{Spec: settings})
	}
	return timed(func() { r.done(r.agent.Start(r.Context(), request)) })
}

// node is a call of @3pm/api, as timed inside Node.
func (r rig) node(args ...string) round {
	harness.Need(r, "node")
	script, err := filepath.Abs("testdata/api.js")
	r.check(err)
	return func() time.Duration {
		took, err := time.ParseDuration(strings.TrimSpace(r.run("node", append([]string{script}, args...)...)) + "ns")
		r.check(err)
		return took
	}
}
