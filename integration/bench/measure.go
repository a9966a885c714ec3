package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"syscall"
	"time"
)

// A measure is one line of the table.
type measure struct {
	name  string
	title string
	// targets are alternatives: meeting one is enough.
	targets []target
	// take returns samples from a trial whose apps are all running.
	take func(context.Context, *trial) ([]float64, error)
}

func (m measure) String() string { return m.name }

func (m measure) idles() bool { return m.name == "cpu" || m.name == "steady" || m.name == "memory" }

// allMeasures lists them in the order they are taken, from the least
// disturbing to the most.
func allMeasures() []measure {
	return []measure{
		{"start", "Cold start to all running, ms", []target{atMost(17, pm2{})}, coldStart},
		{"cpu", "Idle CPU, first period, % of a core", []target{atMost(3, pm2{})}, idleCPU},
		// The first period includes collecting the garbage of the start.
		{"steady", "Idle CPU, next period, % of a core", []target{atMost(3, pm2{})}, idleCPU},
		{"memory", "Memory of the manager's processes (PSS), MiB", []target{atMost(3, supervisord{})}, memory},
		{"ls", "`ls`, ms", []target{atMost(30, pm2{})}, listTime},
		{"respawn", "`kill -9` to the new process running, ms", []target{atMost(3, pm2{})}, respawnTime},
		{"logs", "One app's output to its file, MB/s", []target{atLeast(2, supervisord{}), atLeast(0.7, runit{})}, logThroughput},
		{"rps", "Two Node workers, keep-alive, requests/s", []target{atLeast(1, pm2{})}, inCluster(requestRate(true))},
		{"connections", "Two Node workers, new connections, requests/s", []target{atLeast(1, pm2{})}, inCluster(requestRate(false))},
		{"reload", "Requests failed in 5 reloads", []target{atMost(math.Inf(1), pm2{})}, inCluster(failedInReloads)},
	}
}

func coldStart(_ context.Context, t *trial) ([]float64, error) {
	return []float64{milliseconds(t.coldStart)}, nil
}

func idleCPU(ctx context.Context, t *trial) ([]float64, error) {
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	before, err := sumDescendants(t.pids, cpuTime)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := sleep(ctx, t.idleTime); err != nil {
		return nil, err
	}
	t.idled = true
	after, err := sumDescendants(t.pids, cpuTime)
	return []float64{100 * float64(after-before) / float64(time.Since(began))}, err
}

// memory is read a while after a command, as a manager in use has had one.
func memory(ctx context.Context, t *trial) ([]float64, error) {
	rest := t.idleTime
	if t.idled {
		rest = min(rest, 5*time.Second)
	}
	cmd, err := t.launch(t.commands.list)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(t.wait(ctx, cmd), sleep(ctx, rest)); err != nil {
		return nil, err
	}
	pss, err := sumDescendants(t.pids, pssBytes)
	return []float64{float64(pss) / (1 << 20)}, err
}

func listTime(ctx context.Context, t *trial) ([]float64, error) {
	last := t.apps[len(t.apps)-1].name
	return repeat(ctx, t, 9, func(int) (float64, error) {
		began := time.Now()
		cmd, err := t.launch(t.commands.list)
		if err != nil {
			return 0, err
		}
		if err := t.wait(ctx, cmd); err != nil {
			return 0, err
		}
		took := time.Since(began)
		if out := t.output(); !strings.Contains(out, last) {
			return 0, fmt.Errorf("the list lacks %s:\n%s", last, out)
		}
		return milliseconds(took), nil
	})
}

// respawnTime kills a different app each time, so none looks like a crash loop.
func respawnTime(ctx context.Context, t *trial) ([]float64, error) {
	return repeat(ctx, t, min(9, len(t.apps)), func(i int) (float64, error) {
		killed := monotonic()
		if err := syscall.Kill(t.pids[i], syscall.SIGKILL); err != nil {
			return 0, fmt.Errorf("kill %s: %w", t.apps[i].name, err)
		}
		r, err := t.awaitStart(ctx)
		if err != nil {
			return 0, fmt.Errorf("wait for %s to return: %w", t.apps[i].name, err)
		}
		if int(r.Index) != i {
			return 0, fmt.Errorf("%s restarted, though %s was killed", t.apps[r.Index].name, t.apps[i].name)
		}
		return milliseconds(r.At - killed), nil
	})
}

// logThroughput times a flood until its last byte is in the file.
func logThroughput(ctx context.Context, t *trial) ([]float64, error) {
	return repeat(ctx, t, min(3, len(t.apps)), func(i int) (float64, error) {
		a := t.apps[i]
		began := time.Now()
		if err := syscall.Kill(t.pids[i], syscall.SIGUSR1); err != nil {
			return 0, fmt.Errorf("signal %s: %w", a.name, err)
		}
		for size := int64(0); size < floodBytes; {
			if err := sleep(ctx, time.Millisecond); err != nil {
				return 0, fmt.Errorf("%s has %d of %d bytes: %w", a.outFile, size, floodBytes, err)
			}
			if info, err := os.Stat(a.outFile); err == nil { // a manager may make it late
				size = info.Size()
			}
		}
		rate := floodBytes / 1e6 / time.Since(began).Seconds()
		// Dropping the pages keeps their write-back out of the next sample.
		return rate, os.Truncate(a.outFile, 0)
	})
}

// repeat takes n samples once the apps are stable, each after a pause in which
// the manager finishes with the one before.
func repeat(ctx context.Context, t *trial, n int, sample func(i int) (float64, error)) ([]float64, error) {
	err := t.settle(ctx)
	values := make([]float64, n)
	for i := 0; i < n && err == nil; i++ {
		if err = sleep(ctx, 30*time.Millisecond); err == nil {
			values[i], err = sample(i)
		}
	}
	return values, err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
