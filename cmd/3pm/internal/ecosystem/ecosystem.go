// Package ecosystem owns the files that describe apps. Each format is decoded
// into tables, and pm2's are then reworded in 3pm's keys. From there one path
// leads through ordered layers of [spec.Patch] to specs.
package ecosystem

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// A File is an ecosystem file that is valid under each of its profiles.
type File struct {
	source
	origin  api.Origin
	shell   spec.Env
	entries []entry
	names   []string // of the apps under every profile, sorted
}

// Load reads and checks a file, or with [Stdin], JSON on standard input.
// Relative paths in it start at base. If that is empty they start at a TOML
// file's folder, and for pm2's formats at the current one. A ~ is the shell's HOME.
func Load(path, base string, shell spec.Env) (*File, error) {
	f := &File{source: source{path: path}, shell: shell, origin: api.Origin{PM2: isPM2(path)}}
	if err := f.locate(base); err != nil {
		return nil, f.blame(err)
	}
	if err := f.parse(); err != nil {
		return nil, f.blame(err)
	}
	err := f.check()
	if keyErr, ok := errors.AsType[*spec.KeyError](err); ok && keyErr.Key == "script" && len(f.warnings) > 0 {
		err = fmt.Errorf("%w (%s)", err, strings.Join(f.warnings, "; ")) // a misspelt script key may be among the warnings
	}
	return f, err
}

func (f *File) locate(base string) (err error) {
	if f.path == Stdin {
		f.path = "standard input"
	} else if f.origin.File, err = filepath.Abs(f.path); err != nil {
		return err
	}
	if !f.origin.PM2 {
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
	if f.origin.PM2 {
		return f.parsePM2(text)
	}
	document, err := decodeTOML(text)
	if err == nil {
		f.entries, err = entriesOf(document)
	}
	return err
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
			if f.origin.PM2 && limitsWrapper(&app.Spec, f.shell) {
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

// String returns the file's path as it was given.
func (f *File) String() string { return f.path }
