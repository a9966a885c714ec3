// Package store owns the saved app list and its format on disk.
package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// Version is the format that this agent writes. It reads every earlier one.
const Version = 1

// maxID is the highest id that a target can name.
const maxID = 1<<31 - 1

// A List is the apps that an agent keeps.
type List struct {
	NextID int
	Apps   []App
}

// An App is an app and its rows.
type App struct {
	*Definition
	Rows []Row
}

// A Definition is all that it takes to run an app. It never changes once made.
type Definition struct {
	api.App
	// Shell is the environment of whoever started the app. Apps that were started
	// together share one, and it is saved once.
	Shell *spec.Env

	encoded []byte // App as JSON, kept for the next save
}

// A Row is what outlasts a reboot of a row.
type Row struct {
	ID       int  `json:"id"`
	Instance int  `json:"instance"`
	Wanted   bool `json:"wanted"`
}

// document is the file. Apps and shells are read one by one, so that a bad one
// costs only itself.
type document struct {
	Version int               `json:"version"`
	NextID  int               `json:"next_id"`
	Apps    []json.RawMessage `json:"apps"`
	Shells  []savedShell      `json:"shells"`
}

// A savedShell keeps its error for the apps that use it.
type savedShell struct {
	env spec.Env
	err error
}

func (s *savedShell) UnmarshalJSON(data []byte) error {
	s.err = json.Unmarshal(data, &s.env)
	return nil
}

type placement struct {
	Shell int   `json:"shell"` // an index into Shells
	Rows  []Row `json:"rows"`
}

// Save replaces the list at path. Calls must not overlap.
func Save(path string, list List) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, `{"version":%d,"next_id":%d,"apps":[`, Version, list.NextID)
	shells, index := []*spec.Env{}, map[*spec.Env]int{}
	for i, app := range list.Apps {
		if _, known := index[app.Shell]; !known {
			index[app.Shell], shells = len(shells), append(shells, app.Shell)
		}
		if i > 0 {
			text.WriteByte(',')
		}
		if err := app.encode(&text, index[app.Shell]); err != nil {
			return err
		}
	}
	text.WriteString("\n],\"shells\":")
	if err := json.NewEncoder(&text).Encode(shells); err != nil {
		return err
	}
	text.WriteString("}\n")
	return Replace(path, text.Bytes(), 0o600)
}

// encode writes the app on a line of its own: one object with the fields of
// its definition and of its placement.
func (a App) encode(text *bytes.Buffer, shell int) (err error) {
	if a.encoded == nil {
		if a.encoded, err = json.Marshal(a.App); err != nil {
			return err
		}
	}
	rest, err := json.Marshal(placement{shell, a.Rows})
	if err != nil {
		return err
	}
	text.WriteByte('\n')
	text.Write(a.encoded[:len(a.encoded)-1])
	text.WriteByte(',')
	text.Write(rest[1:])
	return nil
}

// Load reads the list at path; a missing file is an empty list. If some or all
// of the file cannot be used, a copy is kept aside and problems says so. After
// an error the file must not be replaced.
func Load(path string) (list List, problems []string, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return List{}, nil, nil
	} else if err != nil {
		return List{}, nil, err
	}
	list, faults, err := Parse(data)
	if err != nil {
		return List{}, nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(faults) == 0 {
		return list, nil, nil
	}
	aside, err := keepAside(path, data)
	if err != nil {
		return List{}, nil, fmt.Errorf("%s is damaged and cannot be kept aside: %w", path, err)
	}
	for _, fault := range faults {
		problems = append(problems, fmt.Sprintf("%s: %v; the file as it was is kept at %s", path, fault, aside))
	}
	return list, problems, nil
}

func keepAside(path string, data []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".damaged-"+time.Now().Format("20060102-150405-"))
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), errors.Join(err, file.Sync(), file.Close())
}

// Parse returns the valid apps of a saved list, and what is wrong with the
// rest. The error is for a list that only a later version can read.
func Parse(data []byte) (list List, faults []error, err error) {
	var doc document
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &doc)
	switch {
	case doc.Version > Version:
		return list, nil, fmt.Errorf("its format is %d and this version reads up to %d; install a newer 3pm", doc.Version, Version)
	case err != nil:
		return list, []error{fmt.Errorf("damaged (%w)", err)}, nil
	case doc.Version < 1:
		return list, []error{errors.New("damaged (it has no format version)")}, nil
	}
	if doc.NextID <= maxID { // past it, the next load would refuse every new row
		list.NextID = max(0, doc.NextID)
	}
	names, ids := map[string]bool{}, map[int]bool{}
	for i, raw := range doc.Apps {
		app, err := doc.decode(raw)
		if err == nil {
			err = app.claim(names, ids)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("app %s is left out: %w", nameOf(raw, i), err))
			continue
		}
		for _, row := range app.Rows {
			list.NextID = max(list.NextID, row.ID+1)
		}
		list.Apps = append(list.Apps, app)
	}
	return list, faults, nil
}

func (d *document) decode(raw []byte) (App, error) {
	var entry struct {
		api.App
		placement
	}
	if err := json.Unmarshal(raw, &entry); err != nil {
		return App{}, err
	}
	if err := entry.Spec.Validate(); err != nil {
		return App{}, err
	}
	if entry.Shell < 0 || entry.Shell >= len(d.Shells) {
		return App{}, fmt.Errorf("there is no shell %d", entry.Shell)
	}
	shell := &d.Shells[entry.Shell]
	if shell.err != nil {
		return App{}, fmt.Errorf("shell %d is damaged: %w", entry.Shell, shell.err)
	}
	return App{&Definition{App: entry.App, Shell: &shell.env}, entry.Rows}, nil
}

// claim takes the app's name and ids, unless an earlier app has.
func (a App) claim(names map[string]bool, ids map[int]bool) error {
	if names[a.Spec.Name] {
		return errors.New("another app has its name")
	}
	if len(a.Rows) == 0 {
		return errors.New("it has no rows")
	}
	own := map[int]bool{}
	for _, row := range a.Rows {
		if row.ID < 0 || row.ID > maxID || ids[row.ID] || own[row.ID] || row.Instance < 0 {
			return fmt.Errorf("row %d has a wrong id or instance", row.ID)
		}
		own[row.ID] = true
	}
	maps.Copy(ids, own)
	names[a.Spec.Name] = true
	return nil
}

func nameOf(raw []byte, index int) string {
	var entry struct{ Spec struct{ Name string } }
	if json.Unmarshal(raw, &entry) != nil || entry.Spec.Name == "" {
		return fmt.Sprint("number ", index+1)
	}
	return fmt.Sprintf("%q", entry.Spec.Name)
}
