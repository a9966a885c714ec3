package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"threepm/policy/spec"
)

// A rig is one app being watched.
type rig struct {
	testing.TB
	hub     *Hub
	dir     string
	reports chan string
	stop    context.CancelFunc
}

// newRig makes a folder, and runs a script in it.
func newRig(tb testing.TB, script string) *rig {
	tb.Helper()
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	r := &rig{TB: tb, hub: &Hub{}, dir: tb.TempDir()}
	r.sh(script)
	return r
}

// watch returns a rig for a further app on the same hub.
func (r rig) watch(cwd, paths string, ignored ...string) *rig {
	r.Helper()
	ignores, err := (&spec.Spec{IgnoreWatch: ignored}).Ignores()
	if err != nil {
		r.Fatal(err)
	}
	ctx, stop := context.WithCancel(r.Context())
	r.reports, r.stop = make(chan string, 100), stop
	r.hub.Watch(ctx, Plan{
		Cwd: filepath.Join(r.dir, cwd), Paths: strings.Fields(paths), Ignores: ignores, Home: filepath.Join(r.dir, "home"),
		Changed: func(path string) { r.reports <- path }, Trouble: func(err error) { r.reports <- err.Error() },
	})
	return &r
}

func (r *rig) sh(script string) {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", script)
	cmd.Dir = r.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// sees runs a script, and checks the next report. As a report names the last
// change, whatever the script does after the wanted one is shown to be ignored.
func (r *rig) sees(script, want string) {
	r.Helper()
	r.sh(script)
	select {
	case got := <-r.reports:
		if got = strings.ReplaceAll(got, r.dir, ""); got != want {
			r.Fatalf("after %q: got %q, want %q", script, got, want)
		}
	case <-time.After(20 * time.Second):
		r.Fatalf("after %q: got nothing, want %q", script, want)
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		r.hub.mu.Lock()
		ok := done()
		r.hub.mu.Unlock()
		if ok {
			return
		}
	}
	r.Fatalf("still waiting for %s", what)
}

func TestChanges(t *testing.T) {
	r := newRig(t, "mkdir -p app/src outside/deep; touch app/src/a app/b outside/deep/c").watch("app", ".")
	r.sees("echo >app/src/a; chmod +x app/b; mkdir app/empty; : <>app/b", "src/a")
	r.sees("touch app/b", "b")
	r.sees("sed -i s/x/y/ app/src/a", "src/a")
	r.sees("mkdir -p app/x/y/z; echo >app/x/y/z/new", "x/y/z/new")
	r.sees("mv outside app/in", "in/deep/c")
	r.sees("mv app/in app/renamed", "renamed/deep/c")
	r.sees("echo >app/renamed/deep/c", "renamed/deep/c")
	r.sees("mv app/renamed outside", "renamed")
	r.holds("outside/deep", false)
	r.sees("rm -r app/x", "x/y/z/new")
	r.sees("i=0; while [ $((i+=1)) -le 500 ]; do echo >app/$i; done", "500")
	r.sees("rm app/b", "b")
}

func TestIgnored(t *testing.T) {
	r := newRig(t, "mkdir -p node_modules/x src/node_modules .git home/logs data real; ln -s real link")
	r.hub.SetOutputs([]string{r.dir + "/logs/out.log", r.dir + "/link/err", r.dir + "/app.pid"})
	r = r.watch(".", ".", "data", "*.db")
	r.sees(`echo >out.log; mkdir logs __pycache__
		touch node_modules/x/a .git/a .env home/a data/a src/a.db __pycache__/a a~ a.swp '#a#' 4913 app.pid app-3.pid \
		logs/out.log logs/out-2.log logs/out.log.1 logs/out-2.log.10.gz logs/out.log.gz.new logs/out.log-20270101 real/err real/err.1`, "out.log")
	r.sees("echo >real/err.js", "real/err.js")
	r.holds("src", true)
	for _, folder := range []string{"node_modules", "node_modules/x", "src/node_modules", ".git", "home", "home/logs", "data", "__pycache__"} {
		r.holds(folder, false)
	}
}

func TestGivenPaths(t *testing.T) {
	r := newRig(t, "mkdir -p app/lib/x common; touch app/.env common/conf; ln -s ../common/conf app/conf").watch("app", ".env conf lib/**/*.js later/on")
	r.sees("", "/app/later/on is not there; it is watched once it is")
	for range 2 {
		r.sees("echo >app/new; mv app/new app/.env; echo >app/other", ".env")
	}
	r.sees("echo >>app/.env", ".env")
	r.sees("echo >common/conf", "conf")
	r.sees("echo >app/lib/x/a.js; echo >app/lib/x/a.css", "lib/x/a.js")
	r.sees("mkdir -p app/later/on", "later/on")
	r.sees("echo >app/later/on/a", "later/on/a")
}

func TestARepointedOrReplacedFolder(t *testing.T) {
	r := newRig(t, "mkdir -p 1/src 2/src; ln -s 1 current").watch("current", ".")
	r.sees("ln -s 2 next; mv -T next current", "/current")
	r.sees("echo >2/src/new; echo >1/src/old", "src/new")
	r.holds("1/src", false)

	r.sh("rm -r 2")
	r.await("the scan", func() bool { return r.hub.trees[0].roots[0].real == "" })
	r.sees("mkdir 2", "/current")
	r.sees("echo >2/again", "again")
}

func TestAppsShareAnInstanceAndLeaveNothing(t *testing.T) {
	r := newRig(t, "mkdir shared own")
	first, second := r.watch(".", "."), r.watch(".", "shared")
	first.sees("echo >shared/a", "shared/a")
	second.sees("", "shared/a")
	first.stop()
	r.holds("own", false)
	second.sees("echo >shared/b", "shared/b")
	second.stop()
	r.await("the instance to close", func() bool { return r.hub.kernel == nil && len(r.hub.trees) == 0 })
	r.watch(".", ".").sees("echo >c", "c")
}

func TestAFloodHidesNoChangeAndInventsNone(t *testing.T) {
	r := newRig(t, "mkdir busy hidden calm; touch calm/a")
	busy, hidden, calm := r.watch("busy", "."), r.watch("hidden", "."), r.watch("calm", ".")
	r.hub.mu.Lock()
	r.sh(`i=$(($(cat /proc/sys/fs/inotify/max_queued_events) / 2 + 999))
		exec 3>busy/.a 4>busy/.b; while [ $((i-=1)) -gt 0 ]; do echo >&3; echo >&4; done; echo >busy/a; echo >hidden/a`)
	r.hub.mu.Unlock()
	busy.sees("", "a")
	hidden.sees("", "a")
	calm.sees("echo >calm/b", "b")
}

// BenchmarkWatch watches 100,000 files in 5,000 folders, and reports the heap that this keeps.
func BenchmarkWatch(b *testing.B) {
	r := newRig(b, "")
	for i := range 5000 {
		folder := filepath.Join(r.dir, fmt.Sprint("module", i/50), fmt.Sprint("part", i))
		err := os.MkdirAll(folder, 0o700)
		for j := range 20 {
			err = errors.Join(err, os.WriteFile(fmt.Sprint(folder, "/file", j), nil, 0o600))
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		r.watch(".", ".").stop()
		r.await("the instance to close", func() bool { return r.hub.kernel == nil })
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	r.watch(".", ".")
	b.ReportMetric(heap()-before, "B-kept")
}
