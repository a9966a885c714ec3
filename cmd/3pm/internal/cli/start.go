package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/ecosystem"
)

func (p *program) startCommand() *cobra.Command {
	return p.launching(&cobra.Command{
		Use:   "start [SCRIPT|FILE|TARGET...] [flags] [-- ARGS...]",
		Short: "Start a script, a command line, an ecosystem file or a listed app",
		Long: `Start a script, a command line, the apps of an ecosystem file, or listed apps.
With no argument, start the ecosystem file of this folder.

A script whose name is already listed replaces that app's settings and restarts
it. A listed app that is started by name changes only by the flags given.
Each switch also has a --no- form.`,
		Example: `  3pm start api.js --max-memory-restart 300M
  3pm start worker.py --max-cpu-percent 80 -- --queue mail
  3pm start npm --name web -- start
  3pm start "python3 -m http.server 8000" --name files --wait
  3pm start ecosystem.toml --env production --only api
  3pm start api`,
	}, p.start)
}

func (p *program) start(ctx context.Context, l *launch) error {
	apps, err := l.fileApps(l.underProfile)
	p.warnOfFiles(l.files...)
	if err != nil {
		return err
	}
	var targets []string
	for _, word := range l.words {
		if l.mayBeTarget(word) {
			if listed, err := p.isListed(ctx, word); err != nil {
				return err
			} else if listed && !p.startsItsScript(ctx, l, word) {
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
	plan.start.Force = l.force
	if err := p.addTargets(ctx, l, &plan, targets); err != nil {
		return err
	}
	return p.carryOut(ctx, l, plan)
}

// mayBeTarget reports whether start takes a word for a listed app, if there is
// one. A file prevails only when the word is written like a path.
func (l *launch) mayBeTarget(word string) bool {
	if name, named := l.patch["name"]; l.force || named && name != word {
		return false
	}
	return !strings.ContainsAny(word, "/.") || !isFile(word)
}

// startsItsScript reports whether a listed name is also the script that it was
// derived from, given anew: `start npm -- start`, perhaps in another project.
func (p *program) startsItsScript(ctx context.Context, l *launch, word string) bool {
	if l.patch["args"] == nil && !isFile(word) {
		return false
	}
	apps, _ := p.agent.Apps(ctx, word) // the command itself meets any error again
	return len(apps) == 1 && apps[0].Origin.NameDerived && filepath.Base(apps[0].Spec.Script) == word
}

func (p *program) restartCommand() *cobra.Command {
	return p.launching(&cobra.Command{
		Use:     "restart TARGET... [flags] [-- ARGS...]",
		Aliases: []string{"startOrRestart"},
		Short:   "Restart apps, changing the settings given",
		Long: `Restart apps, and start those that do not run. Only the flags given change, and
the stored environment stays. An ecosystem file is read again, and its apps keep
their profile unless --env is given. For the settings' flags, see: 3pm help start`,
		Example: `  3pm restart api
  3pm restart api --max-memory-restart 500M
  3pm restart api --update-env
  3pm restart ecosystem.toml --only api --wait`,
	}, p.restart)
}

func (p *program) reloadCommand() *cobra.Command {
	return p.launching(&cobra.Command{
		Use:     "reload TARGET... [flags] [-- ARGS...]",
		Aliases: []string{"startOrReload", "startOrGracefulReload"},
		Short:   "Replace apps' instances one by one, losing no request",
		Long: `Replace each instance once its replacement is ready and has outlived min_uptime.
If a replacement fails, the old instances keep serving and the settings stay.
An app that shares no socket is restarted. Files and flags are as for restart.`,
		Example: `  3pm reload api
  3pm reload api --update-env
  3pm reload ecosystem.config.js --env production`,
	}, func(ctx context.Context, l *launch) error {
		l.reload = true
		return p.restart(ctx, l)
	})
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
	p.warnOfFiles(l.files...)
	if err != nil {
		return err
	}
	plan := l.plan(apps, l.shellUpdate(api.ShellKeep))
	targets, err := p.nameScripts(ctx, l.words)
	if err != nil {
		return err
	}
	if err := p.addTargets(ctx, l, &plan, targets); err != nil {
		return err
	}
	return p.carryOut(ctx, l, plan)
}

func (l *launch) shellUpdate(usual api.ShellUpdate) api.ShellUpdate {
	if l.updateEnv {
		return api.ShellMerge
	}
	return usual
}
