// Package endings owns the record of how each row's incarnations ended: a file
// of JSON lines for each row, which outlasts the agent and costs it no memory.
package endings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"threepm/agent/api"
	"threepm/agent/internal/store"
)

const (
	// Kept is how many endings a row is sure to remember.
	Kept = 20
	// maxSize is where a file is cut back to that many, which take less even at their longest.
	maxSize = 384 << 10
)

// A Book is a folder of such files. Calls must not overlap.
type Book string

func (b Book) path(id int) string { return filepath.Join(string(b), fmt.Sprintf("%d.jsonl", id)) }

// legacy is the file of what a row has from those of its app that are gone.
func (b Book) legacy(id int) string { return b.path(id) + ".inherited" }

// Add records an ending.
func (b Book) Add(ending api.Ending) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	file, err := os.OpenFile(b.path(ending.ID), flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.Mkdir(string(b), 0o700) == nil {
		file, err = os.OpenFile(b.path(ending.ID), flags, 0o600)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	line, err := json.Marshal(ending)
	if err != nil {
		return err
	}
	// The newline comes first, so that a line that a full disk cut short spoils no other.
	if _, err := file.Write(append([]byte{'\n'}, line...)); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || info.Size() <= maxSize {
		return err
	}
	lines, err := lastLines(b.path(ending.ID))
	if err != nil {
		return err
	}
	return store.Replace(b.path(ending.ID), bytes.Join(lines, []byte{'\n'}), 0o600)
}

// Last returns a row's latest endings, oldest first.
func (b Book) Last(id int) ([]api.Ending, error) { return last(b.path(id)) }

// Inherited returns the latest endings that were left to a row, oldest first.
func (b Book) Inherited(id int) ([]api.Ending, error) { return last(b.legacy(id)) }

// Bequeath leaves a copy of all that a row has to an heir.
func (b Book) Bequeath(id, heir int) error {
	var all []api.Ending
	for _, path := range []string{b.legacy(heir), b.legacy(id), b.path(id)} {
		endings, err := last(path)
		if err != nil {
			return err
		}
		all = append(all, endings...)
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b api.Ending) int { return a.Time.Compare(b.Time) })
	var lines [][]byte
	for _, ending := range all[max(0, len(all)-Kept):] {
		line, err := json.Marshal(ending)
		if err != nil {
			return err
		}
		lines = append(lines, line)
	}
	return store.Replace(b.legacy(heir), bytes.Join(lines, []byte{'\n'}), 0o600)
}

func last(path string) ([]api.Ending, error) {
	lines, err := lastLines(path)
	var endings []api.Ending
	for _, line := range lines {
		var ending api.Ending
		if json.Unmarshal(line, &ending) == nil {
			endings = append(endings, ending)
		}
	}
	return endings, err
}

func lastLines(path string) ([][]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	lines := bytes.Split(text, []byte{'\n'})
	return lines[max(0, len(lines)-Kept):], err
}

// Forget removes a row's record, if it has one.
func (b Book) Forget(id int) {
	os.Remove(b.path(id))
	os.Remove(b.legacy(id))
}
