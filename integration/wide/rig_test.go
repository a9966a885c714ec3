package wide

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/integration/internal/harness"
	"threepm/policy/spec"
)

func TestMain(m *testing.M) {
	// A shorter default, as there are about a hundred benchmarks.
	if err := flag.Set("test.benchtime", "400ms"); err != nil {
		panic(err)
	}
	m.Run()
}

// build returns a folder with 3pm, its agent and testdata/app.c.
func build(b *testing.B) (bin string) {
	harness.Need(b, "cc")
	bin = harness.Build(b)
	compile := exec.CommandContext(b.Context(), "cc", "-O2", "-static", "-pthread", "-o", filepath.Join(bin, "app"), "testdata/app.c")
	if output, err := compile.CombinedOutput(); err != nil {
		b.Fatalf("compiling the app: %v\n%s", err, output)
	}
	return bin
}

// A rig is a sandbox with a running agent.
type rig struct {
	*testing.B
	harness.Sandbox
	agent   *client.Client
	reports *os.File // the FIFO to which apps report their start
}

// newRig starts an agent that samples once a period.
func newRig(b *testing.B, bin string, period time.Duration) rig {
	r := rig{B: b, Sandbox: harness.Sandbox{Bin: bin, Dir: b.TempDir()}}
	b.Cleanup(func() { r.check(r.Close()) })
	r.agent = client.New(home.Dir(r.Home()))
	r.check(syscall.Mkfifo(r.path("reports"), 0o600))
	var err error
	r.reports, err = os.OpenFile(r.path("reports"), os.O_RDWR, 0)
	r.check(err)
	b.Cleanup(func() { r.reports.Close() })
	r.run("env", "THREEPM_METRICS_INTERVAL_MS="+strconv.FormatInt(period.Milliseconds(), 10), "3pm", "resurrect")
	return r
}

// sub runs a sub-benchmark on the same agent.
func (r rig) sub(name string, run func(rig)) {
	r.Run(name, func(b *testing.B) {
		r.B = b
		run(r)
	})
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// done checks a call whose answer is of no interest.
func (r rig) done(_ any, err error) {
	r.Helper()
	r.check(err)
}

func (r rig) path(name string) string { return filepath.Join(r.Dir, name) }

func (r rig) run(program string, args ...string) string {
	r.Helper()
	output, err := r.Command(r.Context(), program, args...).CombinedOutput()
	if err != nil {
		r.Fatalf("%s %q: %v\n%.2000s", program, args, err, output)
	}
	return string(output)
}

// app describes one copy of testdata/app.c, in keys that pm2 reads too.
func (r rig) app(name string, args ...string) spec.Patch {
	return spec.Patch{
		"name": name, "script": filepath.Join(r.Bin, "app"), "args": args, "interpreter": "none", "cwd": r.Dir,
		"restart_delay": 0, "max_restarts": 1_000_000,
	}
}

// reporter is an app that reports each of its starts.
func (r rig) reporter(name string, args ...string) spec.Patch {
	return r.app(name, append([]string{r.reports.Name()}, args...)...)
}

func (r rig) idleApps(n int) []spec.Patch {
	apps := make([]spec.Patch, n)
	for i := range apps {
		apps[i] = r.app("app"+strconv.Itoa(i), "-", "idle")
	}
	return apps
}

func with(app, settings spec.Patch) spec.Patch {
	maps.Copy(app, settings)
	return app
}

// file writes an ecosystem file, and returns its path.
func (r rig) file(name string, apps ...spec.Patch) string {
	data, err := json.Marshal(map[string][]spec.Patch{"apps": apps})
	r.check(err)
	path := r.path(name + ".config.json")
	r.check(os.WriteFile(path, data, 0o600))
	return path
}

func (r rig) start(apps ...spec.Patch) {
	r.Helper()
	r.run("3pm", "start", r.file("start", apps...))
}

// awaitReport returns the next reporter to start, and when it did by its own clock.
func (r rig) awaitReport() (pid int, at time.Time) {
	r.Helper()
	var report struct{ PID, UnixNano int64 }
	r.check(r.reports.SetReadDeadline(time.Now().Add(harness.Patience)))
	r.check(binary.Read(r.reports, binary.NativeEndian, &report))
	return int(report.PID), time.Unix(0, report.UnixNano)
}

// restarts starts a reporter, and returns a round that signals it and lasts
// until its successor runs.
func (r rig) restarts(reporter spec.Patch, signal syscall.Signal) round {
	r.start(reporter)
	r.Cleanup(func() { r.check(r.Command(context.Background(), "3pm", "delete", reporter["name"].(string)).Run()) })
	pid, _ := r.awaitReport()
	return func() time.Duration {
		began := time.Now()
		r.check(syscall.Kill(pid, signal))
		var at time.Time
		pid, at = r.awaitReport()
		return at.Sub(began)
	}
}
