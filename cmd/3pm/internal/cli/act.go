package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy/spec"
)

func (p *program) stopCommand() *cobra.Command {
	return p.actOnTargets((*client.Client).Stop, &cobra.Command{
		Use:   "stop TARGET...",
		Short: "Stop apps and keep them in the list",
		Long:  "Stop apps with their kill_signal, then with SIGKILL after kill_timeout.\nThey stay in the list, and do not come back at boot.",
		Example: `  3pm stop api worker
  3pm stop all
  3pm stop ecosystem.toml --only worker`,
	})
}

func (p *program) deleteCommand() *cobra.Command {
	return p.actOnTargets((*client.Client).Delete, &cobra.Command{
		Use:     "delete TARGET...",
		Aliases: []string{"del"},
		Short:   "Stop apps and remove them from the list",
		Example: `  3pm delete api
  3pm delete '/^test-/'`,
	})
}

func (p *program) resetCommand() *cobra.Command {
	return p.actOnTargets((*client.Client).Reset, &cobra.Command{
		Use:     "reset TARGET...",
		Short:   "Clear apps' restart counters",
		Example: "  3pm reset api",
	})
}

func (p *program) actOnTargets(act func(*client.Client, context.Context, ...string) (api.Result, error), cmd *cobra.Command) *cobra.Command {
	var only only
	only.declare(cmd.Flags())
	// A file stands for its apps under every profile, and a stopped app is never watched.
	cmd.Flags().String("env", "", "")
	hide(cmd.Flags(), "env")
	ignore(cmd.Flags(), "watch", "update-env")
	// pm2 drops this too, though without a word.
	cmd.Flags().FuncP("kill-timeout", "k", "", func(string) error {
		p.sayf("3pm: warning: --kill-timeout is a setting of the app, and does nothing here; give it to start or restart")
		return nil
	})
	hide(cmd.Flags(), "kill-timeout")
	cmd.Args = someTargets
	cmd.RunE = p.withAgent(func(ctx context.Context, args []string) error {
		selection, err := p.parseTargets(ctx, args, only, p.isListed)
		if err != nil {
			return err
		}
		if err := p.ensureAgent(ctx); err != nil {
			return err
		}
		targets, err := p.expand(ctx, selection)
		if err != nil {
			return err
		}
		return p.report(act(p.agent, ctx, targets...))
	})
	return cmd
}

func (p *program) sendSignalCommand() *cobra.Command {
	var signal spec.Signal
	send := func(agent *client.Client, ctx context.Context, targets ...string) (api.Result, error) {
		return agent.Signal(ctx, api.SignalRequest{Selection: api.Selection{Targets: targets}, Signal: signal})
	}
	cmd := p.actOnTargets(send, &cobra.Command{
		Use:     "sendSignal SIGNAL TARGET...",
		Short:   "Send a signal to apps' leaders",
		Example: "  3pm sendSignal SIGUSR2 api",
	})
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) < 2 {
			return misusef("sendSignal needs a signal and a target; usage: %s", cmd.UseLine())
		}
		if signal, err = spec.ParseSignal(args[0]); err != nil {
			return misusef("the first argument %w", err)
		}
		return nil
	}
	act := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return act(cmd, args[1:]) }
	return cmd
}

func (p *program) saveCommand() *cobra.Command {
	var force bool
	save := func(agent *client.Client, ctx context.Context) (api.Result, error) {
		rows, err := agent.Summaries(ctx)
		if err != nil {
			return api.Result{}, err
		}
		if len(rows) == 0 && !force {
			p.sayf("3pm: the list is empty, so the snapshot stays as it is; empty it with: 3pm save --force")
			return api.Result{}, nil
		}
		return agent.Save(ctx)
	}
	cmd := p.actOnList(save, &cobra.Command{
		Use:     "save",
		Aliases: []string{"dump"},
		Short:   "Keep a snapshot of the app list",
		Long:    "Keep a snapshot of the app list, from which resurrect restores deleted apps.\nThe list itself is saved at every change, without this command.",
		Example: "  3pm save",
	})
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace the snapshot even with an empty list")
	return cmd
}

func (p *program) resurrectCommand() *cobra.Command {
	return p.actOnList((*client.Client).Resurrect, &cobra.Command{
		Use:     "resurrect",
		Short:   "Bring back the saved apps",
		Long:    "Start every app that was not stopped on purpose, and restore the apps of the\nlast snapshot that are missing from the list.",
		Example: "  3pm resurrect",
	})
}

func (p *program) actOnList(act func(*client.Client, context.Context) (api.Result, error), cmd *cobra.Command) *cobra.Command {
	cmd.Args = noArgs
	cmd.RunE = p.withAgent(func(ctx context.Context, _ []string) error {
		if err := p.ensureAgent(ctx); err != nil {
			return err
		}
		return p.report(act(p.agent, ctx))
	})
	return cmd
}

func (p *program) killCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "kill",
		Short:   "Stop every app, then the agent",
		Long:    "Stop every app, then the agent. The list is kept: resurrect brings it back.",
		Example: "  3pm kill",
		Args:    noArgs,
		RunE: p.withAgent(func(ctx context.Context, _ []string) error {
			result, err := p.agent.Kill(ctx)
			if errors.Is(err, client.ErrNoAgent) {
				p.sayf("%v; there is nothing to stop", err)
				return nil
			}
			if err := p.report(result, err); err != nil {
				return err
			}
			p.notify("the agent has stopped")
			return nil
		}),
	}
}

func (p *program) ensureAgent(ctx context.Context) error {
	notice, err := p.agent.EnsureAgent(ctx)
	p.notify(notice)
	return err
}

// report prints what a command did, with its failures last, where they are seen.
func (p *program) report(result api.Result, err error) error {
	for _, notice := range result.Notices {
		p.notify(notice)
	}
	var out []byte
	for _, change := range result.Changes {
		out = append(out, render.Escape(render.Change(change))+"\n"...)
	}
	if len(result.Rows) > 0 {
		out = append(out, p.screen.List(result.Rows)...)
	}
	var printErr error
	if !p.silent {
		printErr = p.print(out)
	}
	for _, failure := range result.Failures {
		p.sayf("3pm: %s (id %d): %s", failure.Name, failure.ID, failure.Message)
		for _, line := range failure.Stderr {
			p.sayf("  | %s", line)
		}
	}
	switch {
	case len(result.Failures) > 0 && (err == nil || isKind(err, api.KindFailed)):
		return errReported
	case err != nil:
		return err
	}
	return printErr
}
