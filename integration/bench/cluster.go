package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"threepm/integration/internal/harness"
	"threepm/integration/internal/load"
)

//go:embed testdata/server.js
var serverSource []byte

const (
	clusterClients = 16
	clusterReloads = 5
	rateTime       = 3 * time.Second
)

// inCluster takes a measure with testdata/server.js running as two workers on
// the port. A manager that has no cluster mode gives no samples.
func inCluster(take func(ctx context.Context, t *trial, port int) (float64, error)) func(context.Context, *trial) ([]float64, error) {
	return func(ctx context.Context, t *trial) ([]float64, error) {
		if t.commands.clusterCLI == "" || onPath("node") != nil {
			return nil, nil //nolint:nilerr // the table shows the gap
		}
		port, err := harness.FreePort()
		script := filepath.Join(t.dir, "server.js")
		if err = errors.Join(err, os.WriteFile(script, serverSource, 0o600)); err != nil {
			return nil, err
		}
		if err := t.cluster(ctx, "start", script, "-i", "2", "--", strconv.Itoa(port)); err != nil {
			return nil, err
		}
		if err := sleep(ctx, stableAge); err != nil {
			return nil, err
		}
		value, err := take(ctx, t, port)
		return []float64{value}, errors.Join(err, t.cluster(ctx, "delete", "server"))
	}
}

func (t *trial) cluster(ctx context.Context, args ...string) error {
	cmd, err := t.launch(slices.Concat([]string{t.commands.clusterCLI}, args))
	if err != nil {
		return err
	}
	return t.wait(ctx, cmd)
}

// failedInReloads has half of the clients keep their connections.
func failedInReloads(ctx context.Context, t *trial, port int) (_ float64, err error) {
	fresh := load.Target{Port: port, Path: "slow", Timeout: 5 * time.Second}
	kept := fresh
	kept.KeepAlive = true
	stop := load.Start(clusterClients/2, fresh, kept)
	for i := 0; i < clusterReloads && err == nil; i++ {
		err = errors.Join(t.cluster(ctx, "reload", "server"), sleep(ctx, 200*time.Millisecond))
	}
	tally := stop()
	if tally.Served == 0 {
		err = errors.Join(err, fmt.Errorf("no request was served: %w", tally.First))
	}
	return float64(tally.Failed), err
}

func requestRate(keepAlive bool) func(context.Context, *trial, int) (float64, error) {
	return func(ctx context.Context, _ *trial, port int) (rate float64, err error) {
		for _, length := range []time.Duration{time.Second, rateTime} { // the first warms the workers up
			began := time.Now()
			stop := load.Start(clusterClients, load.Target{Port: port, KeepAlive: keepAlive})
			err := sleep(ctx, length)
			tally := stop()
			if err := errors.Join(err, tally.First); err != nil {
				return 0, err
			}
			rate = float64(tally.Served) / time.Since(began).Seconds()
		}
		return rate, nil
	}
}
