package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/policy"
)

func (p *program) runtimeCommand() *cobra.Command {
	cmd := p.launching(&cobra.Command{
		Use:   "runtime [SCRIPT|FILE...] [flags] [-- ARGS...]",
		Short: "Run apps in the foreground, as a container's first process",
		Long: `Run apps in the foreground, with their output on this command's, and save
nothing. Other 3pm commands work meanwhile. SIGTERM or SIGINT stops the apps
gracefully. It also exits once no app runs or will run again: with 1 if one has
failed for good. For the settings' flags, see: 3pm help start`,
		Example: `  3pm runtime ecosystem.toml --env production
  3pm runtime api.js -i max --max-memory-restart 300M`,
	}, p.runtime)
	if p.mayConcern(cmd) {
		hide(cmd.Flags(), "wait", "update-env", "attach", "no-daemon") // these change nothing here
	}
	return cmd
}

// runtime turns this process into the agent. It returns only if that fails.
func (p *program) runtime(ctx context.Context, l *launch) error {
	apps, err := l.fileApps(l.underProfile)
	if err != nil {
		return err
	}
	for _, word := range l.words {
		app, err := l.caller.script(word)
		if err != nil {
			return err
		}
		apps = append(apps, app)
	}
	request := api.StartRequest{Apps: apps, Shell: l.caller.shell, Force: l.force}
	if err := p.check(ctx, request); err != nil {
		return err
	}
	return becomeAgent(request)
}

// nothingListed is what a runtime knows of the home's apps.
func nothingListed(context.Context, string) (bool, error) { return false, nil }

func becomeAgent(request api.StartRequest) error {
	program, err := client.FindAgent()
	if err != nil {
		return err
	}
	file, err := inheritableFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewEncoder(file).Encode(request); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err = syscall.Exec(program, []string{program, "runtime", strconv.Itoa(int(file.Fd()))}, os.Environ())
	return fmt.Errorf("cannot run %s: %w", program, err)
}

func (p *program) readyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ready [TARGET...]",
		Short: "Succeed only if every app that should run is online",
		Long: `Exit 0 if every row that should run is online, and else say why not and exit 1.
Rows that were stopped, have finished or wait for their schedule do not hold it
up, but some row must be wanted. It never starts an agent, so it suits a probe.`,
		Example: `  3pm ready
  3pm ready api`,
		RunE: p.withAgent(func(ctx context.Context, args []string) error {
			return promptly(ctx, func(ctx context.Context) error { return p.ready(ctx, args) })
		}),
	}
}

func (p *program) ready(ctx context.Context, args []string) error {
	// A client takes a home with no agent and nothing saved for an empty list.
	if _, err := p.agent.Ping(ctx); err != nil {
		return err
	}
	chosen, err := p.parseTargets(ctx, args, nil, p.isKnown)
	if err != nil {
		return err
	}
	targets, err := p.expand(ctx, chosen)
	if err != nil {
		return err
	}
	rows, err := p.agent.Rows(ctx, targets...)
	if err != nil {
		return err
	}
	wanted := false
	for _, row := range rows {
		wanted = wanted || row.Wanted
		betweenRuns := row.Status == policy.Stopped && row.Spec.CronRestart != ""
		if row.Wanted && row.Status != policy.Online && !betweenRuns {
			p.sayf("3pm: not ready: %s (id %d) is %s", row.Name, row.ID, row.Status)
			err = errReported
		}
	}
	if !wanted {
		return errors.New("not ready: nothing is started; see: 3pm ls")
	}
	return err
}
