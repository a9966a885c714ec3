package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/policy/spec"
)

func (p *program) limitCommand() *cobra.Command {
	patch := spec.Patch{}
	limit := func(agent *client.Client, ctx context.Context, targets ...string) (api.Result, error) {
		return agent.Limit(ctx, api.LimitRequest{Selection: api.Selection{Targets: targets}, Patch: patch})
	}
	cmd := p.actOnTargets(limit, &cobra.Command{
		Use:   "limit TARGET...",
		Short: "Change apps' limits without a restart",
		Long: `Change the guards of apps and, under cgroup_enforce, the kernel's limits. Nothing
restarts, and the change is saved. A memory limit below current use is refused.`,
		Example: `  3pm limit api --max-memory-restart 1G --max-cpu-percent 50
  3pm limit api --max-cpu-percent none`,
	})
	if !p.mayConcern(cmd) {
		return cmd
	}
	var flags []string
	for _, key := range api.LimitKeys() {
		setting, _ := spec.Lookup(key)
		cmd.Flags().Var(&settingFlag{setting: setting, patch: patch}, setting.Flag, setting.Help)
		flags = append(flags, "--"+setting.Flag)
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(patch) == 0 {
			return misusef("nothing to change; give one of %s", strings.Join(flags, ", "))
		}
		_, err := newCaller(patch)
		return err
	}
	return cmd
}
