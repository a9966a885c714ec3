// Command bench runs the same idle apps under 3pm and its peers, one manager
// at a time, and prints a Markdown table of how 3pm stands against its targets.
//
//	go run ./integration/bench
//	go run ./integration/bench -managers 3pm -measures start,respawn
//
// 3pm is built from this module. A peer that is not on PATH is named and
// skipped. Only ratios within one run mean anything.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	managers []manager
	measures []measure
	apps     int
	rounds   int
	idle     time.Duration
}

// inRound leaves the measures that take minutes, and hardly vary, to the first round.
func (o options) inRound(round int) options {
	if round > 0 {
		o.measures = slices.DeleteFunc(slices.Clone(o.measures), measure.idles)
	}
	return o
}

func main() {
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(opts, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (options, error) {
	var opts options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	managers := flags.String("managers", names(allManagers()), "the managers to run")
	measures := flags.String("measures", names(allMeasures()), "what to measure")
	flags.IntVar(&opts.apps, "apps", 100, "how many apps each manager runs")
	flags.IntVar(&opts.rounds, "rounds", 5, "how many times each manager is started afresh; what needs idling is measured in the first alone")
	flags.DurationVar(&opts.idle, "idle", 31*time.Second, "the idle time that cpu and steady each cover, and memory follows")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if flags.NArg() > 0 {
		return opts, fmt.Errorf("unexpected argument %q: see -help", flags.Arg(0))
	}
	if opts.apps < 1 || opts.rounds < 1 || opts.idle <= 0 {
		return opts, errors.New("-apps, -rounds and -idle must be above zero")
	}
	var managersErr, measuresErr error
	opts.managers, managersErr = choose("manager", *managers, allManagers())
	opts.measures, measuresErr = choose("measure", *measures, allMeasures())
	return opts, errors.Join(managersErr, measuresErr)
}

// choose returns the items that a comma-separated list names, in the order of all.
func choose[T fmt.Stringer](kind, list string, all []T) ([]T, error) {
	wanted := strings.Split(list, ",")
	for _, name := range wanted {
		if !slices.ContainsFunc(all, func(item T) bool { return item.String() == name }) {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", kind, name, names(all))
		}
	}
	return slices.DeleteFunc(all, func(item T) bool { return !slices.Contains(wanted, item.String()) }), nil
}

func names[T fmt.Stringer](items []T) string {
	var list []string
	for _, item := range items {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

func run(opts options, stdout, stderr io.Writer) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	if err := adoptOrphans(); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "3pm-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	managers, err := install(ctx, opts.managers, scratch, stderr)
	if err != nil {
		return err
	}
	// Managers take turns, so that a busy spell on the machine hits them alike.
	samples := results{}
	for round := range opts.rounds {
		for _, m := range managers {
			fmt.Fprintf(stderr, "round %d of %d: %s\n", round+1, opts.rounds, m)
			if err := runTrial(ctx, m, opts.inRound(round), scratch, samples); err != nil {
				// After Ctrl-C, what the killed command printed is only noise.
				return fmt.Errorf("%s: %w", m, cmp.Or(context.Cause(ctx), err))
			}
		}
	}
	_, err = fmt.Fprintf(stdout, "Apps: %d. Idle time: %s. Rounds: %d. Cores: %d. Idle CPU and memory are single samples, and the rest medians.\n\n%s",
		opts.apps, opts.idle, opts.rounds, runtime.NumCPU(), table(managers, opts.measures, samples))
	return err
}

// install builds the app and 3pm into bin, and returns the managers that can run.
func install(ctx context.Context, managers []manager, bin string, stderr io.Writer) ([]manager, error) {
	var present []manager
	for _, m := range managers {
		switch err := m.install(ctx, bin); {
		case errors.Is(err, exec.ErrNotFound):
			fmt.Fprintf(stderr, "skipping %s: %v\n", m, err)
		case err != nil:
			return nil, err
		default:
			present = append(present, m)
		}
	}
	if len(present) == 0 {
		return nil, fmt.Errorf("nothing to measure: put one of %s on PATH", names(managers))
	}
	return present, compileApp(ctx, bin)
}
