package cli

import (
	"context"

	"github.com/spf13/cobra"

	"threepm/cmd/3pm/internal/render"
)

func (p *program) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why TARGET...",
		Short: "Tell why an app stopped or restarted",
		Long: `List an app's last 20 endings, the latest last: when each came, its cause, the
uptime, and the last lines of standard error.`,
		Example: `  3pm why api
  3pm why api --json | jq -r '.[-1].cause'`,
		Args: someTargets,
	}
	asJSON := cmd.Flags().Bool("json", false, "print an array of endings")
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		endings, err := p.agent.Endings(ctx, targets...)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return render.JSON(p.stdout, endings)
		case len(endings) == 0:
			p.notify("nothing has ended yet")
		}
		return p.print(p.screen.Endings(endings))
	})
}
