package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// A caller is where a command was typed, and the settings typed with it.
type caller struct {
	dir    string
	dirErr error // set when the current folder is gone, as an old release's is
	shell  spec.Env
	patch  spec.Patch
	// anchored is patch with absolute paths, for apps whose base is not dir.
	anchored spec.Patch
}

// newCaller checks the flags' values by themselves, so that a slip in one is
// misuse whatever it would have been applied to.
func newCaller(patch spec.Patch) (caller, error) {
	c := caller{shell: callerShell(), patch: patch, anchored: maps.Clone(patch)}
	var err error
	if c.dir, err = os.Getwd(); err != nil {
		c.dir, c.dirErr = "/", fmt.Errorf("cannot find the current folder: %w; change to one that exists", err)
	}
	given := spec.Default()
	given.Name, given.Script = "app", "app"
	if given, err = given.With(patch); err != nil {
		return c, asFlagError(err)
	}
	if err := given.Validate(); err != nil {
		return c, asFlagError(err)
	}
	completed, err := command.Complete(api.App{Spec: given, Origin: api.Origin{Base: c.dir}}, c.shell)
	for _, setting := range spec.Diff(&given, &completed.Spec) {
		if _, ok := patch[setting.Key]; ok {
			c.anchored[setting.Key] = setting.Text(&completed.Spec)
			err = cmp.Or(err, c.dirErr)
		}
	}
	return c, err
}

// asFlagError rewords a setting's error for someone who typed its flag.
func asFlagError(err error) error {
	if keyErr, ok := errors.AsType[*spec.KeyError](err); ok {
		if setting, _ := spec.Lookup(keyErr.Key); setting.Flag != "" {
			return misusef("--%s: %w", setting.Flag, keyErr.Err)
		}
	}
	return usageError{err}
}

// script describes the app that runs a script or command line.
func (c caller) script(script string) (api.App, error) {
	if c.dirErr != nil {
		return api.App{}, c.dirErr
	}
	patch := maps.Clone(c.patch)
	patch["script"] = script
	given, err := spec.Default().With(patch)
	if err != nil {
		return api.App{}, asFlagError(err)
	}
	app, err := command.Complete(api.App{Spec: given, Origin: api.Origin{Base: c.dir}}, c.shell)
	if keyErr, ok := errors.AsType[*spec.KeyError](err); ok && keyErr.Key == "name" && app.Origin.NameDerived {
		if err := checkRunnable(app, c.shell); err != nil {
			return app, err
		}
		return app, misusef("cannot name the app after its script (%w); give a name with --name", keyErr.Err)
	} else if err != nil {
		return app, asFlagError(err)
	}
	return app, nil
}

// overlay lays the flags over apps from a file.
func (c caller) overlay(apps []api.App) ([]api.App, error) {
	if len(c.patch) == 0 {
		return apps, nil
	}
	apps = slices.Clone(apps)
	for i, app := range apps {
		inFile := app.Spec.Name
		var err error
		if app.Spec, err = app.Spec.With(c.anchored); err == nil {
			apps[i], err = command.Complete(app, c.shell)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", describe(app), asFlagError(err))
		}
		if app.Origin.File != "" && app.Spec.Name != inFile {
			apps[i].Origin = apps[i].Origin.Renamed()
		}
	}
	return apps, nil
}

// checkRunnable names a script, folder, interpreter or env file that an app lacks.
func checkRunnable(app api.App, shell spec.Env) error {
	env, err := command.Environment(&app.Spec, shell)
	if err == nil {
		_, err = command.Resolve(&app.Spec, env)
	}
	if err != nil && app.Origin.File != "" {
		return fmt.Errorf("%s: %w", describe(app), err)
	}
	return err
}

func describe(app api.App) string {
	return fmt.Sprintf("%s: app %q", app.Origin.File, app.Spec.Name)
}
