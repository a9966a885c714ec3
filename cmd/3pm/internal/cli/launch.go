package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/ecosystem"
	"threepm/policy/spec"
)

// A launch is the flags that start, restart and reload share, and what they come to.
type launch struct {
	patch     spec.Patch
	profile   string
	wait      bool
	updateEnv bool
	attach    bool
	force     bool
	reload    bool
	noDaemon  bool

	caller caller
	selection
}

// launching completes a command that starts apps.
func (p *program) launching(cmd *cobra.Command, run func(context.Context, *launch) error) *cobra.Command {
	l := &launch{patch: spec.Patch{}}
	if p.mayConcern(cmd) {
		l.declare(cmd)
	}
	cmd.RunE = p.withAgent(func(ctx context.Context, args []string) error {
		args, err := l.parse(cmd, args)
		if err != nil {
			return err
		}
		listed := p.isListed
		if l.noDaemon || cmd.Name() == "runtime" {
			run, listed = p.runtime, nothingListed
		}
		if l.selection, err = p.parseTargets(ctx, args, l.only, listed); err != nil {
			return err
		}
		if l.profile != "" && len(l.files) == 0 {
			return misusef("--env chooses a profile of an ecosystem file, and none is given")
		}
		return run(ctx, l)
	})
	return cmd
}

// warnOfFiles must follow the reading of the files' apps, which can add a warning.
func (p *program) warnOfFiles(files ...*ecosystem.File) {
	said := map[string]bool{} // a file may have been read once for each of its apps
	for _, file := range files {
		for _, warning := range file.Warnings() {
			if !said[warning] {
				p.sayf("3pm: warning: %s", warning)
			}
			said[warning] = true
		}
	}
}

func (l *launch) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&l.profile, "env", "", "use this `profile` of an ecosystem file")
	l.only.declare(flags)
	flags.BoolVar(&l.wait, "wait", false, "return once each app is ready and has outlived min_uptime, or fail with its last output")
	flags.BoolVarP(&l.updateEnv, "update-env", "a", false, "merge this shell's environment into a listed app's, and re-read its ecosystem file")
	flags.BoolVar(&l.attach, "attach", false, "then follow the apps' logs; they keep running after Ctrl-C")
	flags.BoolVarP(&l.force, "force", "f", false, "add the app under the next free name if its own is taken")
	if cmd.Name() == "start" || cmd.Name() == "runtime" {
		flags.BoolVar(&l.noDaemon, "no-daemon", false, "stay in the foreground, as 3pm runtime does")
	}
	addSettingFlags(flags, l.patch)
	addPM2Flags(flags, l.patch)
	if cmd.Name() != "start" { // whose help alone lists them
		flags.VisitAll(func(flag *pflag.Flag) {
			flag.Hidden = flag.Hidden || flag.Name == "force" || flag.Annotations[headingKey] != nil
		})
	}
}

// parse checks the command line, and returns the arguments that say what to launch.
func (l *launch) parse(cmd *cobra.Command, args []string) (_ []string, err error) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, l.patch["args"] = args[:dash], append([]string{}, args[dash:]...)
	}
	switch {
	case len(args) == 0 && (cmd.Name() == "start" || cmd.Name() == "runtime"):
		file, err := ecosystem.Find(".")
		if err != nil {
			return nil, misusef("nothing to start: %w", err)
		}
		args = []string{file}
	case len(args) == 0:
		return nil, misusef("nothing to %s; usage: %s", cmd.Name(), cmd.UseLine())
	case slices.Contains(args, ""):
		return nil, misusef("an argument is empty; usage: %s", cmd.UseLine())
	}
	if cmd.Flags().Changed("env") && l.profile == "" {
		return nil, misusef("--env: the profile's name is empty")
	}
	l.caller, err = newCaller(l.patch)
	return args, err
}

// fileApps returns the chosen apps of the files, with the flags laid over them.
func (l *launch) fileApps(read func(*ecosystem.File) ([]api.App, error)) ([]api.App, error) {
	var chosen []api.App
	for _, file := range l.files {
		apps, err := read(file)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, l.only.filter(apps)...)
	}
	if len(chosen) == 0 && len(l.files) > 0 {
		return nil, fmt.Errorf("%s: no app is named %s under this profile; choose another with --env", l.files[0], &l.only)
	}
	return l.caller.overlay(chosen)
}

func (l *launch) underProfile(file *ecosystem.File) ([]api.App, error) { return file.Apps(l.profile) }

// A plan is the requests that a launch comes to. Either may be empty.
type plan struct {
	start   api.StartRequest
	restart api.RestartRequest
}

func (l *launch) plan(apps []api.App, update api.ShellUpdate) plan {
	return plan{
		start:   api.StartRequest{Apps: apps, Shell: l.caller.shell, ShellUpdate: update, Wait: l.wait, Reload: l.reload},
		restart: api.RestartRequest{Patch: l.patch, Base: l.caller.dir, Wait: l.wait, Reload: l.reload},
	}
}

// addTargets plans the restart of listed apps. Under --update-env, those whose
// file now says otherwise are described anew by it.
func (p *program) addTargets(ctx context.Context, l *launch, plan *plan, targets []string) error {
	plan.restart.Targets = targets
	if len(targets) == 0 || !l.updateEnv {
		return nil
	}
	plan.restart.Shell = l.caller.shell
	listed, err := p.agent.Apps(ctx, targets...)
	if err != nil {
		return err
	}
	stored, err := p.agent.Shells(ctx, targets...)
	if err != nil {
		return err
	}
	changed, err := p.changedInFiles(l, stored, slices.DeleteFunc(listed, func(app api.App) bool {
		return app.Origin.File == "" || plan.starts(app.Spec.Name)
	}))
	if err != nil {
		return err
	}
	if plan.start.Apps = append(plan.start.Apps, changed...); len(plan.start.Apps) > 0 {
		plan.restart.Targets, err = p.withoutStarted(ctx, plan, targets)
	}
	return err
}

// changedInFiles reads the files of listed apps again, and returns the apps that
// differ, with the flags laid over them.
func (p *program) changedInFiles(l *launch, stored []api.Environment, listed []api.App) ([]api.App, error) {
	// What a script took from process.env at the start must not be lost for want of it now.
	shells := map[string]spec.Env{}
	for _, row := range stored {
		shells[row.Name] = row.Env.With(l.caller.shell)
	}
	apps, files, err := ecosystem.Reread(listed, shells)
	if err != nil {
		return nil, err
	}
	p.warnOfFiles(files...)
	var changed []api.App
	for i, app := range apps {
		if len(spec.Diff(&listed[i].Spec, &app.Spec)) == 0 {
			continue
		}
		if name, named := l.patch["name"]; named && name != app.Spec.Name {
			return nil, fmt.Errorf("%s differs from the listed one; give --update-env and --name in two commands", describe(app))
		}
		changed = append(changed, app)
	}
	return l.caller.overlay(changed)
}

// withoutStarted narrows targets to the apps that the plan does not start.
func (p *program) withoutStarted(ctx context.Context, plan *plan, targets []string) ([]string, error) {
	var rest []string
	for _, target := range targets {
		rows, err := p.agent.Summaries(ctx, target)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			switch {
			case plan.starts(row.Name):
			case isDigits(target): // an id stands for one row, not for its whole app
				rest = append(rest, target)
			default:
				rest = append(rest, row.Name)
			}
		}
	}
	return slices.Compact(rest), nil
}

func (pl *plan) starts(name string) bool {
	return slices.ContainsFunc(pl.start.Apps, func(app api.App) bool { return app.Spec.Name == name })
}

// check refuses, before anything has changed, apps that could not run.
func (p *program) check(ctx context.Context, request api.StartRequest) error {
	seen := make(map[string]bool, len(request.Apps))
	for _, app := range request.Apps {
		name := app.Spec.Name
		if seen[name] && !request.Force {
			return misusef("two apps would be named %q; start them one at a time, each with its own --name", name)
		}
		seen[name] = true
		err := checkRunnable(app, request.Shell)
		if err != nil && request.ShellUpdate != api.ShellReplace {
			// The stored PATH may have what the caller's lacks, as under cron.
			if stored, _ := p.agent.Shells(ctx, name); len(stored) > 0 {
				err = checkRunnable(app, stored[0].Env)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// carryOut does what a launch has planned.
func (p *program) carryOut(ctx context.Context, l *launch, plan plan) error {
	if err := p.check(ctx, plan.start); err != nil {
		return err
	}
	if err := p.ensureAgent(ctx); err != nil {
		return err
	}
	result, err := p.send(ctx, plan)
	if err := p.report(result, err); err != nil || !l.attach {
		return err
	}
	var names []string
	for _, row := range result.Rows {
		names = append(names, row.Name)
	}
	logs := p.logsCommand()
	logs.SetContext(ctx)
	return logs.RunE(logs, slices.Compact(names))
}

func (p *program) send(ctx context.Context, plan plan) (api.Result, error) {
	if len(plan.start.Apps) == 0 {
		return p.agent.Restart(ctx, plan.restart)
	}
	if len(plan.restart.Targets) == 0 {
		return p.agent.Start(ctx, plan.start)
	}
	// A target that matches nothing must stop the first request too.
	if _, err := p.agent.Summaries(ctx, plan.restart.Targets...); err != nil {
		return api.Result{}, err
	}
	first, err := p.agent.Start(ctx, plan.start)
	if err != nil && !isKind(err, api.KindFailed) {
		return first, err
	}
	second, secondErr := p.agent.Restart(ctx, plan.restart)
	if secondErr != nil {
		err = secondErr
	}
	return api.Result{
		Rows:     slices.Concat(first.Rows, second.Rows),
		Changes:  slices.Concat(first.Changes, second.Changes),
		Notices:  slices.Concat(first.Notices, second.Notices),
		Failures: slices.Concat(first.Failures, second.Failures),
	}, err
}
