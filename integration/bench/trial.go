package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const (
	// stableAge is past the uptime under which any manager delays a respawn.
	stableAge = 1500 * time.Millisecond
	stopGrace = 10 * time.Second
	// patience is the time allowed for the start and for each measure, idling aside.
	patience = 2 * time.Minute
)

// A trial is one life of one manager, from its cold start to its end.
type trial struct {
	dir      string
	apps     []app
	commands commands
	reports  *os.File
	idleTime time.Duration

	root      *os.Process // the manager, if it stays in the foreground
	pids      []int       // of the apps, by index
	coldStart time.Duration
	lastStart time.Duration // of any app, on the monotonic clock
	idled     bool
}

// runTrial starts m afresh, adds one round of samples, and leaves nothing of it.
func runTrial(ctx context.Context, m manager, opts options, bin string, samples results) (err error) {
	dir, err := os.MkdirTemp(bin, "")
	if err != nil {
		return err
	}
	// The folder stays until the run ends: ext4 is slow to make files beside freshly removed ones.
	fifo := filepath.Join(dir, "reports")
	t := &trial{
		dir:      dir,
		apps:     newApps(opts.apps, bin, dir, fifo),
		idleTime: opts.idle,
		pids:     make([]int, opts.apps),
	}
	if t.reports, err = openReports(fifo); err != nil {
		return err
	}
	defer t.reports.Close()
	if t.commands, err = m.configure(bin, dir, t.apps); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, patience*time.Duration(1+len(opts.measures))+2*opts.idle)
	defer cancel()
	defer func() { err = errors.Join(err, t.stop()) }()
	if err := t.start(ctx); err != nil {
		return err
	}
	for _, measure := range opts.measures {
		values, err := measure.take(ctx, t)
		if err != nil {
			return fmt.Errorf("%s: %w", measure, err)
		}
		key := cell{m.String(), measure.name}
		samples[key] = append(samples[key], values...)
	}
	return nil
}

// start launches the manager and returns once every app has reported.
func (t *trial) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	began := monotonic()
	cmd, err := t.launch(t.commands.start)
	if err != nil {
		return err
	}
	if t.commands.stopSignal != 0 {
		t.root = cmd.Process
	}
	// A daemon's CLI is waited for alongside, so that its failure ends the
	// wait for reports and a full FIFO cannot hold it up.
	finished := make(chan error, 1)
	go func() {
		var err error
		if t.root == nil {
			err = t.wait(ctx, cmd)
		}
		if err != nil {
			cancel()
		}
		finished <- err
	}()
	for err == nil && slices.Contains(t.pids, 0) {
		_, err = t.awaitStart(ctx)
	}
	if err := <-finished; err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("wait for every app to start: %w\n%s", err, t.output())
	}
	t.coldStart = t.lastStart - began
	return nil
}

// awaitStart takes note of the next app to start.
func (t *trial) awaitStart(ctx context.Context) (report, error) {
	r, err := readReport(ctx, t.reports)
	if err == nil {
		t.pids[r.Index] = int(r.PID)
		t.lastStart = max(t.lastStart, r.At)
	}
	return r, err
}

// settle waits until every app counts as stable.
func (t *trial) settle(ctx context.Context) error {
	return sleep(ctx, t.lastStart+stableAge-monotonic())
}

// stop asks the manager to end, and then makes sure of it.
func (t *trial) stop() error {
	var err error
	if t.root != nil {
		err = t.root.Signal(t.commands.stopSignal)
	} else if t.commands.stop != nil {
		_, err = t.launch(t.commands.stop)
	}
	return errors.Join(err, endDescendants(stopGrace))
}

// launch starts one of the manager's commands. All managers get the same small
// environment, and a process group that the terminal's Ctrl-C does not reach.
func (t *trial) launch(argv []string) (*exec.Cmd, error) {
	// A file, since a daemon would hold a pipe open; a new one, since a
	// manager in the foreground goes on writing to the last.
	if err := os.RemoveAll(t.outputPath()); err != nil {
		return nil, err
	}
	out, err := os.Create(t.outputPath())
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = t.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.dir}, t.commands.env...)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd, cmd.Start()
}

// wait lets a launched command finish, or kills it when ctx ends.
func (t *trial) wait(ctx context.Context, cmd *exec.Cmd) error {
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, errors.Join(context.Cause(ctx), err), t.output())
	}
	return nil
}

func (t *trial) outputPath() string { return filepath.Join(t.dir, "output") }

// output is what the last command has printed.
func (t *trial) output() string {
	out, _ := os.ReadFile(t.outputPath()) // launch made the file
	return string(out)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
