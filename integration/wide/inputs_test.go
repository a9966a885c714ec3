package wide

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"threepm/integration/internal/harness"
	"threepm/policy/spec"
)

// BenchmarkWatch times the start of an app that watches 100,000 files in 2,000
// folders, and its restart by a change. That includes the 200 ms that end a burst.
func BenchmarkWatch(b *testing.B) {
	r := newRig(b, build(b), usualPeriod)
	var last string
	for i := range 2000 {
		folder := r.path(fmt.Sprintf("src/%d/%d", i/50, i%50))
		r.check(os.MkdirAll(folder, 0o700))
		last = filepath.Join(folder, "0.js")
		r.check(os.WriteFile(last, nil, 0o600))
		for j := 1; j < 50; j++ { // links are much quicker to make than files
			r.check(os.Link(last, filepath.Join(folder, strconv.Itoa(j)+".js")))
		}
	}
	start := r.command("start", r.file("watcher", with(r.reporter("watcher", "idle"), spec.Patch{"watch": []string{"src"}})))
	r.sub("start", func(r rig) {
		r.measure(r.deleteAll, func() time.Duration {
			defer r.awaitReport()
			return start()
		})
	})
	r.sub("change", func(r rig) {
		start()
		r.awaitReport()
		r.measure(nil, func() time.Duration {
			began := time.Now()
			r.check(os.WriteFile(last, []byte("changed"), 0o600))
			_, at := r.awaitReport()
			return at.Sub(began)
		})
		r.reportMemory()
	})
}

// BenchmarkTail times 3pm logs on a file of 10 GB, which is a hole and then some lines.
func BenchmarkTail(b *testing.B) {
	r := newRig(b, build(b), usualPeriod)
	log, err := os.Create(r.path("huge.log"))
	r.check(err)
	defer log.Close()
	r.done(log.WriteAt([]byte(strings.Repeat(strings.Repeat("x", 99)+"\n", 200_000)), 10e9))
	r.start(with(r.app("huge", "-", "idle"), spec.Patch{"out_file": log.Name()}))
	for _, lines := range []int{15, 100_000} {
		r.sub(fmt.Sprint(lines, "-lines"), func(r rig) {
			r.measure(nil, timed(func() {
				text := r.run("3pm", "logs", "huge", "--nostream", "--raw", "--lines", strconv.Itoa(lines))
				if len(text) != 100*lines {
					r.Fatalf("got %d bytes for %d lines", len(text), lines)
				}
			}))
		})
	}
}

// BenchmarkMonit times the dashboard's first screen of 1,000 running rows, and
// measures what it costs to leave it open.
func BenchmarkMonit(b *testing.B) {
	harness.Need(b, "tmux")
	r := newRig(b, build(b), usualPeriod)
	r.start(r.idleApps(1000)...)
	server := []string{"-u", "-f", os.DevNull, "-S", "tmux.sock"}
	tmux := func(args ...string) string { return r.run("tmux", append(server, args...)...) }
	tmux("new-session", "-d", "-x", "160", "-y", "50", "exec sleep 600")
	b.Cleanup(func() { r.check(r.Command(context.Background(), "tmux", append(server, "kill-server")...).Run()) })
	open := timed(func() {
		tmux("new-window", "-k", "-t", ":1", "exec 3pm monit")
		r.poll("the first screen", func() bool { return strings.Contains(tmux("capture-pane", "-p"), "1000 of 1000 online") })
	})
	r.sub("open", func(r rig) { r.measure(nil, open) })
	r.sub("idle", func(r rig) {
		open()
		pid, err := strconv.Atoi(strings.TrimSpace(tmux("display-message", "-p", "#{pane_pid}")))
		r.check(err)
		time.Sleep(quietSpell)
		r.measureLoad(map[string]int{"agent": r.agentPID(), "monit": pid})
	})
}
