package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/metrics"
)

func (p *program) metricsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "metrics",
		Short: "Print or serve metrics for Prometheus",
		Long: `Print every row's metrics in Prometheus's text format, or serve them at /metrics.
It never starts an agent: without one, threepm_up is 0.`,
		Example: `  3pm metrics
  3pm metrics --listen 127.0.0.1:9209`,
		Args: noArgs,
	}
	address := cmd.Flags().String("listen", "", "serve them on this `address`, to whoever can reach it")
	cmd.RunE = p.withAgent(func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("listen") {
			return p.serveMetrics(*address)
		}
		text, err := p.scrape(ctx)
		return cmp.Or(p.print(text), err)
	})
	return cmd
}

// probePatience is how long a probe or a scrape waits for the agent.
const probePatience = 3 * time.Second

// promptly runs what a machine asks, for which no answer is an answer too.
func promptly(ctx context.Context, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	err := ask(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the agent has not answered in %s; see whether its process is stopped or starved", probePatience)
	}
	return err
}

// scrape always returns metrics. That no agent runs is one of them, and no error.
func (p *program) scrape(ctx context.Context) ([]byte, error) {
	var rows []api.Row
	err := promptly(ctx, func(ctx context.Context) (err error) {
		rows, err = p.agent.Rows(ctx)
		return err
	})
	text := metrics.Text(err == nil, rows)
	if errors.Is(err, client.ErrNoAgent) {
		return text, nil
	}
	return text, err
}

func (p *program) serveMetrics(address string) error {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return misusef("--listen: %q is not a host and a port; give one such as 127.0.0.1:9209", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	p.notify(fmt.Sprintf("serving http://%s/metrics", listener.Addr()))
	return metrics.Serve(listener, func(ctx context.Context) []byte {
		text, err := p.scrape(ctx)
		if err != nil {
			p.sayf("3pm: %v", err)
		}
		return text
	})
}
