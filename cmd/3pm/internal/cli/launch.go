package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/ecosystem"
	"threepm/policy/spec"
)

// A launch is the flags that start and restart share, and what they come to.
type launch struct {
	patch     spec.Patch
	profile   string
	only      only
	wait      bool
	updateEnv bool
	reload    bool

	caller caller
	files  []*ecosystem.File
	words  []string // the arguments that are not ecosystem files
}

func newLaunch(cmd *cobra.Command) *launch {
	l := &launch{patch: spec.Patch{}}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&l.profile, "env", "", "use this `profile` of an ecosystem file")
	l.only.declare(flags)
	flags.BoolVar(&l.wait, "wait", false, "return once each app is ready and has outlived min_uptime, or fail with its last output")
	flags.BoolVarP(&l.updateEnv, "update-env", "a", false, "merge this shell's environment into a listed app's, and re-read its ecosystem file")
	addSettingFlags(flags, l.patch)
	return l
}

// parse checks the command line and loads the files that it names.
func (l *launch) parse(cmd *cobra.Command, args []string) (err error) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, l.patch["args"] = args[:dash], append([]string{}, args[dash:]...)
	}
	switch {
	case len(args) == 0:
		return misusef("nothing to %s; usage: %s", cmd.Name(), cmd.UseLine())
	case slices.Contains(args, ""):
		return misusef("an argument is empty; usage: %s", cmd.UseLine())
	case cmd.Flags().Changed("env") && l.profile == "":
		return misusef("--env: the profile's name is empty")
	case l.patch["stop_exit_codes"] != nil && slices.ContainsFunc(args[1:], isDigits):
		return misusef("--stop-exit-codes: separate the codes with commas, as in 0,3")
	}
	if l.caller, err = newCaller(l.patch); err != nil {
		return err
	}
	if l.files, l.words, err = loadFiles(args, l.only); err != nil {
		return err
	}
	if l.profile != "" && len(l.files) == 0 {
		return misusef("--env chooses a profile of an ecosystem file, and none is given")
	}
	return nil
}

func isDigits(word string) bool { return strings.Trim(word, "0123456789") == "" }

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

// addTargets plans the restart of listed apps. Under --update-env, those from a
// file are described anew by it.
func (p *program) addTargets(ctx context.Context, l *launch, plan *plan, targets []string) error {
	if len(targets) == 0 || !l.updateEnv {
		plan.restart.Targets = targets
		return nil
	}
	plan.restart.Shell = l.caller.shell
	listed, err := p.agent.Apps(ctx, targets...)
	if err != nil {
		return err
	}
	var fromFiles []api.App
	for _, app := range listed {
		switch {
		case plan.starts(app.Spec.Name):
		case app.Origin.File == "":
			plan.restart.Targets = append(plan.restart.Targets, app.Spec.Name)
		default:
			fromFiles = append(fromFiles, app)
		}
	}
	if len(plan.restart.Targets) == len(listed) {
		plan.restart.Targets = targets // an id stands for one row, not for its whole app
	}
	if fromFiles, err = ecosystem.Reread(fromFiles, l.caller.shell); err != nil {
		return err
	}
	fromFiles, err = l.caller.overlay(fromFiles)
	plan.start.Apps = append(plan.start.Apps, fromFiles...)
	return err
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
			if stored, _ := p.agent.Env(ctx, name); len(stored) > 0 {
				err = checkRunnable(app, stored[0].Env)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *program) carryOut(ctx context.Context, plan plan) error {
	if err := p.check(ctx, plan.start); err != nil {
		return err
	}
	if err := p.ensureAgent(ctx); err != nil {
		return err
	}
	if len(plan.start.Apps) == 0 {
		return p.report(p.agent.Restart(ctx, plan.restart))
	}
	if len(plan.restart.Targets) == 0 {
		return p.report(p.agent.Start(ctx, plan.start))
	}
	// A target that matches nothing must stop the first request too.
	if _, err := p.agent.Summaries(ctx, plan.restart.Targets...); err != nil {
		return err
	}
	first, err := p.agent.Start(ctx, plan.start)
	if err != nil && !isKind(err, api.KindFailed) {
		return p.report(first, err)
	}
	second, secondErr := p.agent.Restart(ctx, plan.restart)
	if secondErr != nil {
		err = secondErr
	}
	return p.report(api.Result{
		Rows:     slices.Concat(first.Rows, second.Rows),
		Changes:  slices.Concat(first.Changes, second.Changes),
		Notices:  slices.Concat(first.Notices, second.Notices),
		Failures: slices.Concat(first.Failures, second.Failures),
	}, err)
}
