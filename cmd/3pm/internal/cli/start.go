package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/ecosystem"
)

func (p *program) startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start SCRIPT|FILE|TARGET... [flags] [-- ARGS...]",
		Short: "Start a script, a command line, an ecosystem file or a listed app",
		Long: `Start a script, a command line, the apps of an ecosystem file, or listed apps.

A script whose name is already listed replaces that app's settings and restarts
it. A listed app that is started by name changes only by the flags given.
Each switch also has a --no- form.`,
		Example: `  3pm start api.js --max-memory-restart 300M
  3pm start worker.py --max-cpu-percent 80 -- --queue mail
  3pm start npm --name web -- start
  3pm start "python3 -m http.server 8000" --name files --wait
  3pm start ecosystem.toml --env production --only api
  3pm start api`,
	}
	l := newLaunch(cmd)
	force := cmd.Flags().BoolP("force", "f", false, "add the app under the next free name if its own is taken")
	cmd.PreRunE = l.parse
	cmd.RunE = p.withAgent(func(ctx context.Context, _ []string) error { return p.start(ctx, l, *force) })
	return cmd
}

func (p *program) start(ctx context.Context, l *launch, force bool) error {
	apps, err := l.fileApps(l.underProfile)
	if err != nil {
		return err
	}
	describesScript := force || l.patch["name"] != nil || l.patch["args"] != nil
	var targets []string
	for _, word := range l.words {
		if !describesScript && !isFile(word) {
			if listed, err := p.isListed(ctx, word); err != nil {
				return err
			} else if listed {
				targets = append(targets, word)
				continue
			}
		}
		app, err := l.caller.script(word)
		if err != nil {
			return err
		}
		apps = append(apps, app)
	}
	plan := l.plan(apps, l.shellUpdate(api.ShellReplace))
	plan.start.Force = force
	if err := p.addTargets(ctx, l, &plan, targets); err != nil {
		return err
	}
	return p.carryOut(ctx, plan)
}

// isListed reports whether a word is a target. Only an agent knows the saved
// apps, so one is started if there are any.
func (p *program) isListed(ctx context.Context, word string) (bool, error) {
	if word == "all" {
		return true, p.ensureAgent(ctx)
	}
	rows, err := p.agent.Summaries(ctx, word)
	if errors.Is(err, client.ErrNoAgent) {
		if !p.agent.HasSavedApps() {
			return false, nil
		}
		if err := p.ensureAgent(ctx); err != nil {
			return false, err
		}
		rows, err = p.agent.Summaries(ctx, word)
	}
	if isKind(err, api.KindNotFound) {
		return false, nil
	}
	return len(rows) > 0, err
}

func (p *program) restartCommand() *cobra.Command {
	return p.restarting(false, &cobra.Command{
		Use:   "restart TARGET... [flags] [-- ARGS...]",
		Short: "Restart apps, changing the settings given",
		Long: `Restart apps, and start those that do not run. Only the flags given change, and
the stored environment stays. An ecosystem file is read again, and its apps keep
their profile unless --env is given. Each switch also has a --no- form.`,
		Example: `  3pm restart api
  3pm restart api --max-memory-restart 500M
  3pm restart api --update-env
  3pm restart ecosystem.toml --only api --wait`,
	})
}

func (p *program) reloadCommand() *cobra.Command {
	return p.restarting(true, &cobra.Command{
		Use:   "reload TARGET... [flags] [-- ARGS...]",
		Short: "Replace apps' instances one by one, losing no request",
		Long: `Replace each instance once its replacement is ready and has outlived min_uptime.
If a replacement fails, the old instances keep serving and the settings stay.
An app that shares no socket is restarted. Files and flags are as for restart.`,
		Example: `  3pm reload api
  3pm reload api --update-env
  3pm reload ecosystem.config.js --env production`,
	})
}

func (p *program) restarting(reload bool, cmd *cobra.Command) *cobra.Command {
	l := newLaunch(cmd)
	l.reload = reload
	cmd.PreRunE = l.parse
	cmd.RunE = p.withAgent(func(ctx context.Context, _ []string) error { return p.restart(ctx, l) })
	return cmd
}

func (p *program) restart(ctx context.Context, l *launch) error {
	if err := p.ensureAgent(ctx); err != nil {
		return err
	}
	read := l.underProfile
	if l.profile == "" {
		read = func(file *ecosystem.File) ([]api.App, error) {
			listed, err := p.agent.Apps(ctx)
			if err != nil {
				return nil, err
			}
			return file.AppsAsStarted(listed)
		}
	}
	apps, err := l.fileApps(read)
	if err != nil {
		return err
	}
	plan := l.plan(apps, l.shellUpdate(api.ShellKeep))
	if err := p.addTargets(ctx, l, &plan, l.words); err != nil {
		return err
	}
	return p.carryOut(ctx, plan)
}

func (l *launch) shellUpdate(usual api.ShellUpdate) api.ShellUpdate {
	if l.updateEnv {
		return api.ShellMerge
	}
	return usual
}
