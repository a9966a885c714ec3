// Package ecosystem owns the files that describe apps. A format's reader turns
// a file into ordered layers of [spec.Patch]; all that follows is the same for
// every format.
package ecosystem

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// A File is an ecosystem file that is valid under each of its profiles.
type File struct {
	path     string // as the user gave it
	origin   api.Origin
	shell    spec.Env
	entries  []entry
	names    []string // of the apps under every profile, sorted
	warnings []string
}

// An entry is one app of a file. Later layers win, and a profile's come last.
type entry struct {
	label    string // for messages: `app "api"`
	layers   []layer
	profiles map[string][]layer
}

type layer struct {
	label string // for messages: `[defaults]`
	patch spec.Patch
}

// Load reads and checks a file. Relative paths in it start at base, or if that
// is empty, where its format says. A ~ is the shell's HOME.
func Load(path, base string, shell spec.Env) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, shell: shell, origin: api.Origin{File: absolute, Base: cmp.Or(base, filepath.Dir(absolute))}}
	text, err := read(path)
	if err != nil {
		return nil, f.blame(err)
	}
	if f.entries, err = parseTOML(text); err != nil {
		return nil, f.blame(err)
	}
	return f, f.check()
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := command.ReadText(file)
	// A carriage return would otherwise end up inside values of several lines.
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// blame names the file in an error, once.
func (f *File) blame(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

// check builds the apps under every profile, so that a slip in the production
// profile shows on a laptop too.
func (f *File) check() error {
	for _, profile := range slices.Concat([]string{""}, f.profiles()) {
		apps, err := f.Apps(profile)
		if err != nil {
			return err
		}
		for _, app := range apps {
			f.names = append(f.names, app.Spec.Name)
		}
	}
	slices.Sort(f.names)
	return nil
}

// Warnings returns what the user should be told about the file, a line each.
func (f *File) Warnings() []string { return f.warnings }

// String returns the file's path as it was given.
func (f *File) String() string { return f.path }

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
	switch known := f.profiles(); {
	case profile == "" || slices.Contains(known, profile):
	case len(known) == 0:
		return nil, f.blame(fmt.Errorf("unknown profile %q; the file has no profiles", profile))
	default:
		return nil, f.blame(fmt.Errorf("unknown profile %q; did you mean %s?", profile, spec.Nearest(profile, known)))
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

func (f *File) build(e entry, profile string) (api.App, error) {
	app := api.App{Spec: spec.Default(), Origin: f.origin}
	app.Origin.Profile = profile
	var err error
	for _, layer := range slices.Concat(e.layers, e.profiles[profile]) {
		if layer.patch["name"] == "" {
			return app, fmt.Errorf("%s: name: is empty; give one, or remove the key to name the app after its script", layer.label)
		}
		if app.Spec, err = app.Spec.With(layer.patch); err != nil {
			return app, fmt.Errorf("%s: %w", layer.label, err)
		}
	}
	if app, err = command.Complete(app, f.shell); err != nil {
		return app, fmt.Errorf("%s: %w", e.under(profile), err)
	}
	return app, nil
}

func (e entry) under(profile string) string { return withProfile(e.label, profile) }

func withProfile(label, profile string) string {
	if profile == "" {
		return label
	}
	return fmt.Sprintf("%s, profile %q", label, profile)
}
