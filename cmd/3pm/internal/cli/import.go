package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/ecosystem"
)

func (p *program) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import pm2 [DUMP]",
		Short: "Add the apps that pm2 has saved, stopped",
		Long: `Add the apps that "pm2 save" wrote, each with the environment that it had. They
stay stopped, so pm2 can go on running them until you switch. An app whose name
is already listed is left alone. DUMP defaults to dump.pm2 in PM2_HOME or ~/.pm2.`,
		Example: `  pm2 save && 3pm import pm2
  pm2 kill && 3pm start api worker`,
		RunE: p.withAgent(func(ctx context.Context, args []string) error {
			if len(args) == 0 || len(args) > 2 || args[0] != "pm2" {
				return misusef("usage: 3pm import pm2 [DUMP]")
			}
			path := filepath.Join(cmp.Or(os.Getenv("PM2_HOME"), filepath.Join(os.Getenv("HOME"), ".pm2")), "dump.pm2")
			if len(args) == 2 {
				path = args[1]
			}
			return p.importDump(ctx, path)
		}),
	}
}

func (p *program) importDump(ctx context.Context, path string) error {
	dump, err := ecosystem.ReadDump(path)
	if err != nil {
		return err
	}
	if err := p.ensureAgent(ctx); err != nil {
		return err
	}
	listed, err := p.agent.Summaries(ctx)
	if err != nil {
		return err
	}
	for _, warning := range dump.Warnings {
		p.sayf("3pm: warning: %s", warning)
	}
	var added api.Result
	var failed error
	var running, stopped []string // under pm2
	for _, app := range dump.Apps {
		name := app.Spec.Name
		if slices.ContainsFunc(listed, func(row api.Summary) bool { return row.Name == name }) {
			p.sayf("3pm: app %q is already listed, and stays as it is", name)
			continue
		}
		// An old list often has an app that is gone, which must not cost the others.
		var result api.Result
		if err = checkRunnable(app.App, app.Shell); err == nil {
			result, err = p.agent.Start(ctx, api.StartRequest{Apps: []api.App{app.App}, Shell: app.Shell, Stopped: true})
		}
		switch {
		case err != nil:
			p.sayf("3pm: app %q: %v", name, err)
			failed = errReported
		case app.Stopped:
			stopped = append(stopped, name)
		default:
			running = append(running, name)
		}
		added.Rows = append(added.Rows, result.Rows...)
	}
	added.Notices = switchAdvice(running, stopped, len(listed) == 0)
	return p.report(added, failed)
}

// switchAdvice says how to start what ran under pm2, and nothing else. alone
// says that no other app is listed.
func switchAdvice(running, stopped []string, alone bool) (lines []string) {
	if len(running) > 0 {
		if alone && len(stopped) == 0 {
			running = []string{"all"}
		}
		lines = append(lines, "The apps are stopped. To switch: pm2 kill && 3pm start "+shellquote.Join(running...))
	}
	if len(stopped) > 0 {
		lines = append(lines, "Stopped in pm2 too, and not run here until you start them, even with a schedule: "+strings.Join(stopped, ", "))
	}
	return lines
}
