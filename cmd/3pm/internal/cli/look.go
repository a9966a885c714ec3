package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/cmd/3pm/internal/render"
	"threepm/units/systemd/service"
)

// lookAtTargets makes a command that shows something of its targets. It never
// starts an agent.
func (p *program) lookAtTargets(cmd *cobra.Command, look func(ctx context.Context, targets []string) error) *cobra.Command {
	var only only
	only.declare(cmd.Flags())
	cmd.RunE = p.withAgent(func(ctx context.Context, args []string) error {
		selection, err := p.parseTargets(ctx, args, only, p.isKnown)
		if err != nil {
			return err
		}
		targets, err := p.expand(ctx, selection)
		if err != nil {
			return err
		}
		return look(ctx, targets)
	})
	return cmd
}

// nothingToList reports whether the list is known to be empty without an agent.
func (p *program) nothingToList(err error, targets []string) bool {
	return errors.Is(err, client.ErrNoAgent) && len(targets) == 0 && !p.agent.HasSavedApps()
}

const reachSystemAgent = "the system's agent runs, and sudo 3pm reaches that one"

// systemAgentIsOthers reports whether a user who finds no agent may be looking for root's.
func systemAgentIsOthers() bool {
	return os.Geteuid() != 0 && service.SystemAgentActive(string(home.System))
}

func (p *program) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show TARGET...",
		Aliases: []string{"describe", "desc", "info"},
		Short:   "Show an app's state, settings, history and processes",
		Example: `  3pm show api
  3pm show api --json | jq .pid`,
		Args: someTargets,
	}
	asJSON := cmd.Flags().Bool("json", false, "print one object for each row")
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		rows, err := p.agent.Rows(ctx, targets...)
		if err != nil {
			return err
		}
		if *asJSON {
			return printEach(p, rows)
		}
		histories, err := p.agent.History(ctx, targets...)
		if err != nil {
			return err
		}
		return p.print(p.screen.Show(rows, histories...))
	})
}

func printEach[T any](p *program, values []T) error {
	for _, value := range values {
		if err := render.JSON(p.stdout, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env TARGET...",
		Short: "Print the environment that an app gets, values included",
		Example: `  3pm env api
  3pm env 0 --json | jq -r .env.PORT`,
		Args: someTargets,
	}
	asJSON := cmd.Flags().Bool("json", false, "print one object for each row")
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		rows, err := p.agent.Env(ctx, targets...)
		if err != nil {
			return err
		}
		if *asJSON {
			return printEach(p, rows)
		}
		var out []byte
		for _, row := range rows {
			if len(rows) > 1 {
				out = fmt.Appendf(out, "# %d|%s\n", row.ID, render.Escape(row.Name))
			}
			for _, name := range row.Env.Names() {
				out = append(out, render.Escape(name+"="+row.Env[name])+"\n"...)
			}
		}
		return p.print(out)
	})
}

func (p *program) pingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ping",
		Short: "Check that the agent answers",
		Example: `  3pm ping
  3pm ping --json | jq .pid`,
		Args: noArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the agent's pid, version and lineage")
	cmd.RunE = p.withAgent(func(ctx context.Context, _ []string) error {
		agent, err := p.agent.Ping(ctx)
		if err != nil {
			return err
		}
		if *asJSON {
			return render.JSON(p.stdout, agent)
		}
		return p.print(fmt.Appendf(nil, "pong: agent %s, pid %d\n", agent.Version, agent.PID))
	})
	return cmd
}
