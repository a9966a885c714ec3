package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/ecosystem"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy"
	"threepm/policy/spec"
)

// slowRollout is how long an apply takes before it shows its progress.
const slowRollout = time.Second

type applyFlags struct {
	profile                     string
	dryRun, prune, wait, asJSON bool
}

// An application is what it takes to make the list match a file, and how that went.
type application struct {
	Changed   bool          `json:"changed"`
	DryRun    bool          `json:"dry_run"`
	Added     []string      `json:"added"`
	Updated   []update      `json:"updated"`
	Deleted   []string      `json:"deleted"`
	Unchanged []string      `json:"unchanged"`
	Idle      []idleRow     `json:"idle"`
	Failures  []api.Failure `json:"failures"`

	apps []api.App // those to add or update
}

// An idleRow matches the file, and is left as it is: stopped or errored.
type idleRow struct {
	ID     int           `json:"id"`
	Name   string        `json:"name"`
	Status policy.Status `json:"status"`
}

// An update has no values, as it ends up in the logs of CI.
type update struct {
	Name string   `json:"name"`
	Keys []string `json:"keys"`
}

func (p *program) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make the list match an ecosystem file",
		Long: `Start the file's new apps, scale, limit or reload those whose settings differ,
leave the rest alone, and say whether anything changed. Listed apps keep their
stored environment, and their profile unless --env is given.`,
		Example: `  3pm apply ecosystem.toml --env production
  3pm apply ecosystem.toml --prune --dry-run
  3pm apply ecosystem.toml --json | jq .changed`,
	}
	var f applyFlags
	flags := cmd.Flags()
	flags.StringVar(&f.profile, "env", "", "use this `profile`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would change, and change nothing")
	flags.BoolVar(&f.prune, "prune", false, "then delete every listed app that the file lacks")
	flags.BoolVar(&f.wait, "wait", false, "fail unless each app that starts outlives min_uptime, and no other of the file is errored")
	flags.BoolVar(&f.asJSON, "json", false, "print an object that says what changed")
	cmd.RunE = p.withAgent(func(ctx context.Context, args []string) error {
		switch {
		case len(args) != 1 || args[0] == "":
			return misusef("apply takes one ecosystem file")
		case flags.Changed("env") && f.profile == "":
			return misusef("--env: the profile's name is empty")
		}
		return p.apply(ctx, args[0], f)
	})
	return cmd
}

func (p *program) apply(ctx context.Context, path string, f applyFlags) error {
	a, err := p.planApplication(ctx, path, f)
	if err != nil {
		return err
	}
	request := api.StartRequest{Apps: a.apps, Shell: callerShell(), ShellUpdate: api.ShellKeep, Wait: f.wait, Reload: true, InPlace: true}
	if err := p.check(ctx, request); err != nil {
		return err
	}
	if err := p.reviewUnchanged(ctx, a, f.wait); err != nil {
		return err
	}
	var result api.Result
	if !f.dryRun && a.Changed {
		if result, err = p.rollOut(ctx, request, a); err != nil && !isKind(err, api.KindFailed) {
			return err
		}
	}
	a.Failures = append(a.Failures, result.Failures...)
	var printErr error
	if f.asJSON {
		printErr = render.JSON(p.stdout, a)
	} else if !p.silent {
		printErr = p.print(a.text())
	}
	return cmp.Or(p.report(api.Result{Notices: result.Notices, Failures: a.Failures}, err), printErr)
}

func (p *program) planApplication(ctx context.Context, path string, f applyFlags) (*application, error) {
	file, err := ecosystem.Load(path, "", callerShell())
	if err != nil {
		return nil, err
	}
	if !f.dryRun && p.agent.HasSavedApps() {
		if err := p.ensureAgent(ctx); err != nil {
			return nil, err
		}
	}
	listed, err := p.agent.Apps(ctx)
	if err != nil && !p.nothingToList(err, nil) {
		return nil, err
	}
	var wanted []api.App
	if f.profile == "" {
		wanted, err = file.AppsAsStarted(listed)
	} else {
		wanted, err = file.Apps(f.profile)
	}
	if err != nil {
		return nil, err
	}
	p.warnOfFiles(file)
	return compare(listed, wanted, f), nil
}

func compare(listed, wanted []api.App, f applyFlags) *application {
	a := &application{
		DryRun: f.dryRun, Added: []string{}, Updated: []update{}, Deleted: []string{}, Unchanged: []string{},
		Idle: []idleRow{}, Failures: []api.Failure{},
	}
	rest := make(map[string]*spec.Spec, len(listed))
	for i := range listed {
		rest[listed[i].Spec.Name] = &listed[i].Spec
	}
	for _, app := range wanted {
		name := app.Spec.Name
		old := rest[name]
		delete(rest, name)
		if old == nil {
			a.Added, a.apps = append(a.Added, name), append(a.apps, app)
			continue
		}
		var keys []string
		for _, setting := range spec.Diff(old, &app.Spec) {
			keys = append(keys, setting.Key)
		}
		if keys == nil {
			a.Unchanged = append(a.Unchanged, name)
		} else {
			a.Updated, a.apps = append(a.Updated, update{name, keys}), append(a.apps, app)
		}
	}
	for _, app := range listed {
		if f.prune && rest[app.Spec.Name] != nil {
			a.Deleted = append(a.Deleted, app.Spec.Name)
		}
	}
	a.Changed = len(a.apps)+len(a.Deleted) > 0
	return a
}

// rollOut starts what is new or changed. It deletes only once that has worked.
func (p *program) rollOut(ctx context.Context, request api.StartRequest, a *application) (result api.Result, err error) {
	if err := p.ensureAgent(ctx); err != nil {
		return result, err
	}
	defer p.showProgress(ctx, a)()
	if len(request.Apps) > 0 {
		if result, err = p.agent.Start(ctx, request); err != nil {
			a.Deleted = []string{}
		}
	}
	if len(a.Deleted) > 0 {
		_, err = p.agent.Delete(ctx, a.Deleted...)
	}
	return result, err
}

// showProgress tells the events of a rollout that turns out slow, until it is stopped.
func (p *program) showProgress(ctx context.Context, a *application) (stop func()) {
	names := slices.Clone(a.Deleted)
	for _, app := range a.apps {
		names = append(names, app.Spec.Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	since := time.Now()
	var follower sync.WaitGroup
	follower.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(slowRollout):
		}
		for event, err := range p.agent.Events(ctx, since) {
			if err == nil && slices.Contains(names, event.Name) { // the command itself reports a lost agent
				p.notify(string(render.Screen{}.Event(event)))
			}
		}
	})
	return func() {
		cancel()
		follower.Wait()
	}
}

// reviewUnchanged keeps "unchanged" from being taken for "running". Under wait,
// what failed the last apply fails this one, and again nothing is pruned.
func (p *program) reviewUnchanged(ctx context.Context, a *application, wait bool) error {
	if len(a.Unchanged) == 0 {
		return nil
	}
	rows, err := p.agent.Rows(ctx, a.Unchanged...)
	for _, row := range rows {
		idle := row.Status == policy.Stopped || row.Status == policy.Errored
		if idle {
			a.Idle = append(a.Idle, idleRow{row.ID, row.Name, row.Status})
		}
		crashing := !idle && row.UnstableRestarts > 0 && row.UptimeMS < row.Spec.MinUptime.Std().Milliseconds()
		switch {
		case wait && (row.Status == policy.Errored || crashing):
			message := fmt.Sprintf("matches the file, but has failed and is %s; see: 3pm why %d", row.Status, row.ID)
			a.Failures = append(a.Failures, api.Failure{ID: row.ID, Name: row.Name, Message: message})
			a.Deleted, a.Changed = []string{}, len(a.apps) > 0
		case idle:
			p.sayf("3pm: %s (id %d) matches the file and stays %s; run it with: 3pm start %[2]d", row.Name, row.ID, row.Status)
		}
	}
	return err
}

func (a *application) text() (out []byte) {
	line := func(format string, args ...any) {
		out = append(out, render.Escape(fmt.Sprintf(format, args...))+"\n"...)
	}
	for _, name := range a.Added {
		line("+ %s", name)
	}
	for _, u := range a.Updated {
		line("~ %s: %s", u.Name, strings.Join(u.Keys, ", "))
	}
	for _, name := range a.Deleted {
		line("- %s", name)
	}
	counts := fmt.Sprintf("%d new, %d different, %d pruned, %d the same", len(a.Added), len(a.Updated), len(a.Deleted), len(a.Unchanged))
	switch {
	case len(a.Failures) > 0:
		line("failed: %s", counts)
	case !a.Changed:
		line("no changes")
	case a.DryRun:
		line("would change: %s", counts)
	default:
		line("changed: %s", counts)
	}
	return out
}
