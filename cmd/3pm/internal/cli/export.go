package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"threepm/cmd/3pm/internal/ecosystem"
)

func (p *program) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [TARGET...]",
		Short: "Print apps as an ecosystem file",
		Long: `Print apps as TOML that loads back to the same settings. It holds the values of
env, but not the variables that came from the shell or from an imported list.`,
		Example: `  3pm export > ecosystem.toml
  3pm export api`,
	}
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		apps, err := p.agent.Apps(ctx, targets...)
		if err != nil {
			return err
		}
		if len(apps) == 0 {
			return errors.New("there are no apps to export; add one with: 3pm start SCRIPT")
		}
		text, err := ecosystem.Export(apps)
		if err != nil {
			return err
		}
		return p.print(text)
	})
}
