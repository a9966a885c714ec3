package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/tail"
	"threepm/cmd/3pm/internal/tui"
)

func (p *program) monitCommand() *cobra.Command {
	return p.lookAtTargets(&cobra.Command{
		Use:     "monit [TARGET...]",
		Aliases: []string{"dashboard", "dash"},
		Short:   "Watch apps' trees, usage and logs on one screen",
		Long: `Show the list, and the selected row's CPU and memory against their limits, its
processes and its logs. Arrows move, / filters, r restarts, s stops, tab gives
each pane the whole screen in turn, and q quits.`,
		Example: `  3pm monit
  3pm monit api worker`,
	}, p.monit)
}

func (p *program) monit(ctx context.Context, targets []string) error {
	out, ok := p.stdout.(*os.File)
	if !ok {
		return tui.ErrNoTerminal
	}
	p.agent.OnOtherVersion = nil // its notice would land on the dashboard
	if len(targets) > 0 {
		if _, err := p.agent.Summaries(ctx, targets...); err != nil && !errors.Is(err, client.ErrNoAgent) {
			return err
		}
	}
	return tui.Dashboard{
		Agent: p.agent, Targets: targets, Screen: p.screen,
		Log: func(row *api.Row, stderr bool) tail.Source { return logOptions{}.file(row, stderr).Source },
	}.Run(ctx, os.Stdin, out)
}
