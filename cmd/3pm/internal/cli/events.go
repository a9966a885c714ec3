package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/render"
)

func (p *program) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events [TARGET...]",
		Short: "Follow apps' starts, exits and restarts",
		Long: `Print each event as it happens: start, spawn-failed, online, trip, exit, restart,
stop and errored. It carries on across an update, and ends when the agent stops.`,
		Example: `  3pm events
  3pm events api --since 10m
  3pm events --json | jq 'select(.event == "trip")'`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print one object a line")
	back := cmd.Flags().Duration("since", 0, "start this far back, such as 10m, among the agent's last 128 events")
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		if *back < 0 {
			return misusef("--since: must not be negative; 10m is ten minutes ago")
		}
		return p.followEvents(ctx, targets, time.Now().Add(-*back), func(event api.Event) error {
			if *asJSON {
				return render.JSONLine(p.stdout, event)
			}
			return p.print(p.screen.Event(event))
		})
	})
}

func (p *program) followEvents(ctx context.Context, targets []string, since time.Time, write func(api.Event) error) error {
	rows, err := p.agent.Summaries(ctx, targets...)
	if err != nil {
		return err
	}
	filter := eventFilter{agent: p.agent, targets: targets, verdicts: map[rowKey]bool{}}
	filter.admit(rows)
	ctx, cancel := p.whileRead(ctx)
	defer cancel()
	for event, err := range p.agent.Events(ctx, since) {
		if err == nil && filter.passes(ctx, event) {
			err = write(event)
		}
		switch {
		case errors.Is(err, client.ErrNoAgent):
			p.notify("the agent has stopped")
		case err != nil && !errors.Is(err, syscall.EPIPE):
			return err
		}
		if err != nil {
			break
		}
	}
	return nil
}

// whileRead returns a context that ends once nobody reads standard output, so
// that "| head" does not wait for a line that may never come.
func (p *program) whileRead(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if file, ok := p.stdout.(*os.File); ok {
		signal.Ignore(syscall.SIGPIPE)
		go func() {
			defer cancel()
			// With no event asked for, only an error or a hang-up ends the wait.
			for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(file.Fd())}}, -1)
			}
		}()
	}
	return ctx, cancel
}

// A rowKey has the name too, because ids are given out again.
type rowKey struct {
	id   int
	name string
}

// An eventFilter picks the events of targets, which may come to match new rows.
type eventFilter struct {
	agent    *client.Client
	targets  []string
	verdicts map[rowKey]bool
}

func (f *eventFilter) admit(rows []api.Summary) {
	for _, row := range rows {
		f.verdicts[rowKey{row.ID, row.Name}] = true
	}
}

func (f *eventFilter) passes(ctx context.Context, event api.Event) bool {
	if len(f.targets) == 0 || slices.Contains(f.targets, event.Name) || slices.Contains(f.targets, "all") {
		return true
	}
	key := rowKey{event.ID, event.Name}
	if _, judged := f.verdicts[key]; !judged {
		f.verdicts[key] = false
		for _, target := range f.targets {
			rows, _ := f.agent.Summaries(ctx, target) // one that was deleted matches nothing
			f.admit(rows)
		}
	}
	return f.verdicts[key]
}
