// Package ecosystem owns the files that describe apps. Each format is decoded
// into tables, and pm2's are then reworded in 3pm's keys. From there one path
// leads through ordered layers of [spec.Patch] to specs.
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
	"strings"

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
	pm2      bool     // the file is in one of pm2's formats
	warnings []string
}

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

// Load reads and checks a file, or with [Stdin], JSON on standard input.
// Relative paths in it start at base. If that is empty they start at a TOML
// file's folder, and for pm2's formats at the current one. A ~ is the shell's HOME.
func Load(path, base string, shell spec.Env) (*File, error) {
	f := &File{path: path, shell: shell, pm2: isPM2(path)}
	if err := f.locate(base); err != nil {
		return nil, f.blame(err)
	}
	if err := f.parse(); err != nil {
		return nil, f.blame(err)
	}
	err := f.check()
	if keyErr, ok := errors.AsType[*spec.KeyError](err); ok && keyErr.Key == "script" && len(f.warnings) > 0 {
		err = fmt.Errorf("%w (%s)", err, strings.Join(f.warnings, "; ")) // the key may be among those dropped
	}
	return f, err
}

func (f *File) locate(base string) (err error) {
	if f.path == Stdin {
		f.path = "standard input"
	} else if f.origin.File, err = filepath.Abs(f.path); err != nil {
		return err
	}
	if !f.pm2 {
		base = cmp.Or(base, filepath.Dir(f.origin.File))
	}
	f.origin.Base, err = filepath.Abs(base)
	return err
}

func (f *File) parse() error {
	text, err := read(f.origin.File)
	if err != nil {
		return err
	}
	if f.pm2 {
		return f.parsePM2(text)
	}
	document, err := decodeTOML(text)
	if err == nil {
		f.entries, err = entriesOf(document)
	}
	return err
}

// read returns the text of a file or, for no path, of standard input.
func read(path string) (text []byte, err error) {
	file := os.Stdin
	if path != "" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	text, err = command.ReadText(file)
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
			if f.pm2 && limitsWrapper(&app.Spec, f.shell) {
				f.warnf("app %q: %s", app.Spec.Name, wrapperNote)
			}
		}
	}
	slices.Sort(f.names)
	return nil
}

// Warnings returns what the user should be told about the file, a line each.
// Asking for the apps under a profile that the file lacks can add one.
func (f *File) Warnings() []string { return f.warnings }

func (f *File) warnf(format string, args ...any) {
	if warning := f.path + ": " + fmt.Sprintf(format, args...); !slices.Contains(f.warnings, warning) {
		f.warnings = append(f.warnings, warning)
	}
}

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
	if err := f.checkProfile(profile); err != nil {
		if !f.pm2 {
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
	if f.pm2 && !slices.ContainsFunc(layers, func(l layer) bool { return l.patch["merge_logs"] != nil }) {
		app.Spec.MergeLogs = mergesLogs(&app.Spec)
	}
	if app, err = f.complete(app, e); err != nil {
		return app, fmt.Errorf("%s: %w", e.under(profile), err)
	}
	return app, nil
}

func (f *File) complete(given api.App, e entry) (api.App, error) {
	app, err := command.Complete(given, f.shell)
	if err != nil || !f.pm2 {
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
