package ecosystem

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"threepm/policy/spec"
)

const (
	keyApps     = "apps"
	keyDefaults = "defaults"
	keyProfiles = "profiles"
)

// A table is what every format's decoder makes of a set of keys.
type table = map[string]any

// entriesOf reads a document of 3pm's shape. An app's layers are the defaults,
// the app, the defaults' profile and the app's profile.
func entriesOf(document table) ([]entry, error) {
	if err := checkTopLevel(document); err != nil {
		return nil, err
	}
	defaults, err := entry{}.extend("[defaults]", document[keyDefaults])
	if err != nil {
		return nil, err
	}
	tables, err := appTables(document[keyApps])
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(tables))
	for i, app := range tables {
		if entries[i], err = defaults.extend(appLabel(i, app), app); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func checkTopLevel(document table) error {
	for _, key := range slices.Sorted(maps.Keys(document)) {
		switch _, isSetting := spec.Lookup(key); {
		case key == keyApps, key == keyDefaults:
		case isSetting:
			return fmt.Errorf("%s: is outside any app; put it under [[apps]] or [defaults]", key)
		case key == keyProfiles:
			return errors.New("profiles: is outside any app; write [apps.profiles.NAME] or [defaults.profiles.NAME]")
		default:
			return fmt.Errorf("%s: unknown key; did you mean %s?", key, spec.Nearest(key, []string{keyApps, keyDefaults}))
		}
	}
	return nil
}

func appTables(value any) ([]any, error) {
	var tables []any
	switch list := value.(type) {
	case nil:
	case []any: // written inline
		tables = list
	case []table:
		for _, app := range list {
			tables = append(tables, app)
		}
	default:
		return nil, errors.New("apps: must be a list of tables; start each app with [[apps]], in double brackets")
	}
	if len(tables) == 0 {
		return nil, errors.New("has no apps; start each with a line [[apps]]")
	}
	return tables, nil
}

func appLabel(index int, value any) string {
	app, _ := value.(table)
	if name, _ := app["name"].(string); name != "" {
		return fmt.Sprintf("app %q", name)
	}
	if script, _ := app["script"].(string); script != "" {
		return fmt.Sprintf("app %d (%s)", index+1, script)
	}
	return fmt.Sprintf("app %d", index+1)
}

// extend returns e with a table of settings and its profiles laid over it.
func (e entry) extend(label string, value any) (entry, error) {
	patch, err := asTable(label, value)
	if err != nil {
		return e, err
	}
	profiles, err := asTable(label+": "+keyProfiles, patch[keyProfiles])
	if err != nil {
		return e, err
	}
	delete(patch, keyProfiles)
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		if _, known := spec.Lookup(key); !known {
			return e, fmt.Errorf("%s: %s: unknown key; did you mean %s?", label, key, spec.Nearest(key, append(spec.Keys(), keyProfiles)))
		}
	}
	next := entry{label: label, layers: slices.Concat(e.layers, []layer{{label, patch}}), profiles: map[string][]layer{}}
	maps.Copy(next.profiles, e.profiles)
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if name == "" {
			return e, fmt.Errorf("%s: profiles: a profile needs a name", label)
		}
		overlay := layer{label: withProfile(label, name)}
		if overlay.patch, err = asTable(overlay.label, profiles[name]); err != nil {
			return e, err
		}
		next.profiles[name] = slices.Concat(e.profiles[name], []layer{overlay})
	}
	return next, nil
}

func asTable(label string, value any) (table, error) {
	given, ok := value.(table)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s: must be a table", label)
	}
	return given, nil
}
