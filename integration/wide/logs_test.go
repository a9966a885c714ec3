package wide

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"threepm/integration/internal/harness"
	"threepm/policy/spec"
)

// An output is what some apps print at once, in lines of 100 bytes.
type output struct {
	name               string
	apps, write, bytes int // the last two for each app
}

// BenchmarkLogs times apps' output from the first write until the last line is
// in its file, under 3pm and under pm2.
func BenchmarkLogs(b *testing.B) {
	bin := build(b)
	for _, out := range []output{
		{name: "long-writes", apps: 1, write: 64_000, bytes: 64_000_000},
		{name: "short-writes", apps: 1, write: 100, bytes: 16_000_000},
		{name: "100-writers", apps: 100, write: 4000, bytes: 640_000},
	} {
		for _, style := range []struct {
			name     string
			settings spec.Patch
		}{{"plain", nil}, {"time", spec.Patch{"time": true}}, {"json", spec.Patch{"log_type": "json"}}} {
			for _, manager := range []struct {
				name  string
				start func(r rig, file string) (pid int)
			}{{"3pm", startUnder3pm}, {"pm2", startUnderPM2}} {
				b.Run(out.name+"/"+style.name+"/"+manager.name, func(b *testing.B) {
					r := newRig(b, bin, usualPeriod)
					apps, files := r.writers(out, style.settings)
					r.measureOutput(out, files, manager.start(r, r.file("writers", apps...)))
				})
			}
		}
	}
}

func (r rig) writers(out output, style spec.Patch) (apps []spec.Patch, files []string) {
	for i := range out.apps {
		name := "writer" + strconv.Itoa(i)
		files = append(files, r.path(name+".log"))
		app := r.reporter(name, "write", strconv.Itoa(out.write), strconv.Itoa(out.bytes))
		apps = append(apps, with(with(app, style), spec.Patch{"out_file": files[i], "merge_logs": true}))
	}
	return apps, files
}

func startUnder3pm(r rig, file string) (pid int) {
	r.run("3pm", "start", file)
	return r.agentPID()
}

func startUnderPM2(r rig, file string) (pid int) {
	harness.Need(r, "node", "pm2")
	// The variables and the file "touch" keep pm2 off the network.
	r.check(os.WriteFile(r.path("touch"), nil, 0o600))
	pm2 := []string{
		"PM2_HOME=" + r.Dir, "PM2_DISCRETE_MODE=true", "PM2_DISABLE_VERSION_CHECK=true",
		"PM2_NO_INTERACTION=true", "PM2_AGENT_ONLINE=1", "pm2",
	}
	r.Cleanup(func() { r.check(r.Command(context.Background(), "env", append(pm2, "kill")...).Run()) })
	r.run("env", append(pm2, "start", file)...)
	text, err := os.ReadFile(r.path("pm2.pid"))
	r.check(err)
	pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
	r.check(err)
	return pid
}

// measureOutput reports the rate of the apps' own bytes, and what 100 MB of them
// cost the manager.
func (r rig) measureOutput(out output, files []string, manager int) {
	pids := make([]int, out.apps)
	for i := range pids {
		pids[i], _ = r.awaitReport()
	}
	var walls, cpus []time.Duration
	for r.Loop() {
		before := r.cpuAtRest(manager)
		walls = append(walls, timed(func() {
			for _, pid := range pids {
				r.check(syscall.Kill(pid, syscall.SIGUSR1))
			}
			for _, file := range files {
				r.poll("the last line of "+file, func() bool { return r.complete(file, out.bytes) })
			}
		})())
		cpus = append(cpus, r.cpuAtRest(manager)-before)
		for _, file := range files {
			r.check(os.Truncate(file, 0))
		}
	}
	megabytes := float64(out.apps*out.bytes) / 1e6
	r.ReportMetric(float64(median(walls)), "ns/op")
	r.ReportMetric(megabytes/median(walls).Seconds(), "MB/s")
	r.ReportMetric(milliseconds(median(cpus))*100/megabytes, "cpu-ms/100MB")
}

// complete reports whether a log holds at least size bytes, and the app's closing "#".
func (r rig) complete(path string, size int) bool {
	file, err := os.Open(path)
	r.check(err)
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	if r.check(err); end < int64(size) {
		return false
	}
	var last [256]byte
	if _, err := file.ReadAt(last[:], end-int64(len(last))); !errors.Is(err, io.EOF) {
		r.check(err)
	}
	return bytes.ContainsRune(last[:], '#')
}

// BenchmarkNeighbour times ls, and a memory guard that samples every 100 ms,
// while another app does its worst. The guard's round runs from the first byte
// of the excess to the start of the replacement.
func BenchmarkNeighbour(b *testing.B) {
	bin := build(b)
	for _, neighbour := range []string{"idle", "flood", "crash"} {
		b.Run(neighbour, func(b *testing.B) {
			r := newRig(b, bin, 100*time.Millisecond)
			r.start(r.idleApps(100)...)
			// One that crashes at once may fail the command, and is restarted all the same.
			file := r.file("neighbour", with(r.app("neighbour", "-", neighbour), spec.Patch{"time": true, "log_keep": 1}))
			_ = r.Command(r.Context(), "3pm", "start", file).Run()
			r.sub("load", func(r rig) { r.measureLoad(map[string]int{"agent": r.agentPID()}) })
			r.sub("ls", func(r rig) { r.measureDelay(r.command("ls")) })
			r.sub("guard", func(r rig) {
				hog := with(r.reporter("hog", "hog", strconv.Itoa(16<<20)), spec.Patch{"max_memory_restart": "8M"})
				r.measureDelay(r.restarts(hog, syscall.SIGUSR1))
			})
			rows, err := r.agent.Summaries(r.Context(), "neighbour")
			if r.check(err); (rows[0].Restarts > 0) != (neighbour == "crash") {
				r.Fatalf("the neighbour restarted %d times", rows[0].Restarts)
			}
		})
	}
}
