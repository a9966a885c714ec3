package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// addSettingFlags declares a flag for each setting that has one. Those given
// land in patch.
func addSettingFlags(flags *pflag.FlagSet, patch spec.Patch) {
	defaults := spec.Default()
	for _, setting := range spec.Settings() {
		if setting.Flag == "" {
			continue
		}
		flag := flags.VarPF(&settingFlag{setting: setting, patch: patch}, setting.Flag, setting.Short, setting.Help)
		usual := setting.Text(&defaults)
		if setting.Kind() != spec.KindBool {
			if usual != "" && usual != "0s" {
				flag.Usage += " (default: " + usual + ")"
			}
			continue
		}
		negation := flags.VarPF(&settingFlag{setting: setting, patch: patch, negated: true}, "no-"+setting.Flag, "", "do not "+setting.Help)
		flag.NoOptDefVal, negation.NoOptDefVal = "true", "true"
		// Help lists the one of the pair that departs from the default.
		flag.Hidden, negation.Hidden = usual == "true", usual != "true"
		negation.Usage, _, _ = strings.Cut(negation.Usage, ";")
	}
}

// A settingFlag collects a flag's text. Package spec is what parses it.
type settingFlag struct {
	setting spec.Setting
	patch   spec.Patch
	negated bool
}

func (f *settingFlag) String() string { return "" }

func (f *settingFlag) Type() string {
	if f.setting.Kind() == spec.KindBool {
		return "bool" // the name for which pflag's help shows no value
	}
	return string(f.setting.Kind())
}

func (f *settingFlag) Set(text string) error {
	key := f.setting.Key
	switch f.setting.Kind() {
	case spec.KindBool:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("must be true or false")
		}
		f.patch[key] = on != f.negated
	case spec.KindList, spec.KindWords:
		if earlier, repeated := f.patch[key].(string); repeated {
			text = earlier + " " + text
		}
		f.patch[key] = text
	default:
		f.patch[key] = text
	}
	return nil
}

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
		var err error
		if app.Spec, err = app.Spec.With(c.anchored); err == nil {
			apps[i], err = command.Complete(app, c.shell)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", describe(app), asFlagError(err))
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
