package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Env is environment variables by name.
type Env map[string]string

// ParseEnviron reads NAME=value entries, as [os.Environ] returns them.
func ParseEnviron(entries []string) Env {
	env := make(Env, len(entries))
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			env[name] = value
		}
	}
	return env
}

// With returns a copy of e with the variables of over laid over it.
func (e Env) With(over Env) Env {
	if len(e)+len(over) == 0 {
		return nil
	}
	merged := make(Env, len(e)+len(over))
	maps.Copy(merged, e)
	maps.Copy(merged, over)
	return merged
}

// Names lists the variables' names in order.
func (e Env) Names() []string {
	names := slices.AppendSeq(make([]string, 0, len(e)), maps.Keys(e))
	slices.Sort(names)
	return names
}

// String gives the names alone, so that no message shows a secret by accident.
func (e Env) String() string { return strings.Join(e.Names(), " ") }

func (e *Env) decode(value any) error {
	table, ok := value.(map[string]any)
	if !ok {
		return errors.New("must be a table of variables")
	}
	given := make(Env, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%q cannot be the name of a variable", name)
		}
		text, err := asScalar(table[name])
		if err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		given[name] = text
	}
	*e = e.With(given)
	return nil
}

// A Filter is parts of the names of variables to drop.
type Filter Texts

const filterAll = "*"

func (f *Filter) decode(value any) error { return (*Texts)(f).decode(switchText(value, filterAll)) }
func (f Filter) String() string          { return Texts(f).String() }

// Drops reports whether the filter drops a variable.
func (f Filter) Drops(name string) bool {
	return slices.ContainsFunc(f, func(part string) bool {
		return strings.Contains(name, part) || part == filterAll && name != "PATH" && name != "HOME"
	})
}
