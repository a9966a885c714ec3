package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"threepm/agent/api"
)

func (p *program) scaleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "scale NAME COUNT",
		Short: "Change how many instances an app has",
		Long:  "Change how many instances an app has, restarting none. A count with a sign is\nadded to the present one. The highest instances go first.",
		Example: `  3pm scale api 4
  3pm scale api +1
  3pm scale api -1`,
		RunE: p.withAgent(func(ctx context.Context, args []string) error {
			if len(args) != 2 || args[0] == "" {
				return misusef("scale takes an app's name and a count, such as 4, +1 or -1")
			}
			count, err := strconv.Atoi(args[1])
			if err != nil {
				return misusef("the count must be a whole number such as 4, +1 or -1, not %q", args[1])
			}
			if err := p.ensureAgent(ctx); err != nil {
				return err
			}
			return p.report(p.agent.Scale(ctx, api.ScaleRequest{Target: args[0], Instances: count, Relative: !isDigits(args[1])}))
		}),
	}
}
