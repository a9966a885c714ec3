package ecosystem

import (
	"fmt"
	"maps"
	"slices"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// An entry is one app of a file. Later layers win, and a profile's come last.
type entry struct {
	label    string // for messages: `app "api"`
	layers   []layer
	profiles map[string][]layer
	// namedByProfile appends the chosen profile to the app's name.
	namedByProfile bool
}

type layer struct {
	label string // for messages: `[defaults]`
	patch spec.Patch
}

func (f *File) profiles() []string {
	var names []string
	for _, entry := range f.entries {
		names = slices.AppendSeq(names, maps.Keys(entry.profiles))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Apps returns the completed apps under a profile, or under none if it is empty.
func (f *File) Apps(profile string) ([]api.App, error) {
	if err := f.checkProfile(profile); err != nil {
		if !f.origin.PM2 {
			return nil, f.blame(err)
		}
		f.warnf("%v", err) // deploy scripts pass --env whatever the file has
	}
	apps := make([]api.App, len(f.entries))
	first := make(map[string]int, len(apps))
	for i, entry := range f.entries {
		app, err := f.build(entry, profile)
		if err != nil {
			return nil, f.blame(err)
		}
		if j, taken := first[app.Spec.Name]; taken {
			return nil, f.blame(fmt.Errorf("%s: name: duplicate name %q, in apps %d and %d; give each app a name of its own",
				entry.under(profile), app.Spec.Name, j+1, i+1))
		}
		apps[i], first[app.Spec.Name] = app, i
	}
	return apps, nil
}

func (f *File) checkProfile(profile string) error {
	switch known := f.profiles(); {
	case profile == "" || slices.Contains(known, profile):
		return nil
	case len(known) == 0:
		return fmt.Errorf("unknown profile %q; the file has no profiles", profile)
	default:
		return fmt.Errorf("unknown profile %q; did you mean %s?", profile, spec.Nearest(profile, known))
	}
}

// build lays an entry's layers over the defaults.
func (f *File) build(e entry, profile string) (api.App, error) {
	app := api.App{Spec: spec.Default(), Origin: f.origin}
	app.Origin.Profile = profile
	var err error
	layers := slices.Concat(e.layers, e.profiles[profile])
	for _, layer := range layers {
		if layer.patch["name"] == "" {
			return app, fmt.Errorf("%s: name: is empty; give one, or remove the key to name the app after its script", layer.label)
		}
		if app.Spec, err = app.Spec.With(layer.patch); err != nil {
			return app, fmt.Errorf("%s: %w", layer.label, err)
		}
	}
	if f.origin.PM2 && !slices.ContainsFunc(layers, func(l layer) bool { return l.patch["merge_logs"] != nil }) {
		app.Spec.MergeLogs = mergesLogs(&app.Spec)
	}
	if app, err = f.complete(app, e); err != nil {
		return app, fmt.Errorf("%s: %w", e.under(profile), err)
	}
	return app, nil
}

// complete makes paths absolute, derives a missing name and validates.
func (f *File) complete(given api.App, e entry) (api.App, error) {
	app, err := command.Complete(given, f.shell)
	if err != nil || !f.origin.PM2 {
		return app, err
	}
	// As in pm2, log and pid files start at the app's folder, which is now known.
	given.Spec.Name, given.Spec.Cwd = app.Spec.Name, app.Spec.Cwd
	given.Spec.Script, given.Spec.Interpreter = app.Spec.Script, app.Spec.Interpreter
	if profile := app.Origin.Profile; e.namedByProfile && profile != "" {
		given.Spec.Name += "-" + profile
	}
	anchored, err := command.Complete(api.App{Spec: given.Spec}, f.shell)
	app.Spec = anchored.Spec
	return app, err
}

func (e entry) under(profile string) string { return withProfile(e.label, profile) }

func withProfile(label, profile string) string {
	if profile == "" {
		return label
	}
	return fmt.Sprintf("%s, profile %q", label, profile)
}
