package cli

import (
	"context"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
)

func (p *program) flushCommand() *cobra.Command {
	flush := func(agent *client.Client, ctx context.Context, targets ...string) (api.Result, error) {
		if len(targets) == 0 {
			targets = []string{"all"}
		}
		return agent.Flush(ctx, targets...)
	}
	cmd := p.actOnTargets(flush, &cobra.Command{
		Use:   "flush [TARGET...]",
		Short: "Empty apps' log files",
		Long:  "Empty the log files of the targets, or of every app, and remove the files that\n3pm rotated out of them.",
		Example: `  3pm flush api
  3pm flush`,
	})
	cmd.Args = cobra.ArbitraryArgs
	return cmd
}

func (p *program) reloadLogsCommand() *cobra.Command {
	return p.actOnList((*client.Client).ReloadLogs, &cobra.Command{
		Use:     "reloadLogs",
		Short:   "Open every log file again",
		Long:    "Open every running app's log files again, creating those that were renamed.\nOutput finds its way to a new file without this command too.",
		Example: "  3pm reloadLogs",
	})
}
