package ecosystem

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/BurntSushi/toml"

	"threepm/policy/spec"
)

const (
	keyApps     = "apps"
	keyDefaults = "defaults"
	keyProfiles = "profiles"
)

// parseTOML reads 3pm's own format. Its layers are the defaults, the app, the
// defaults' profile and the app's profile.
func parseTOML(text []byte) ([]entry, error) {
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %s", syntax.Position.Line, syntax.Message)
		}
		return nil, err
	}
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
	for i, table := range tables {
		if entries[i], err = defaults.extend(appLabel(i, table), table); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func checkTopLevel(document map[string]any) error {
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
	case []map[string]any:
		for _, table := range list {
			tables = append(tables, table)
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
	table, _ := value.(map[string]any)
	if name, _ := table["name"].(string); name != "" {
		return fmt.Sprintf("app %q", name)
	}
	if script, _ := table["script"].(string); script != "" {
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
	next := entry{label, slices.Concat(e.layers, []layer{{label, patch}}), map[string][]layer{}}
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

func asTable(label string, value any) (map[string]any, error) {
	table, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s: must be a table", label)
	}
	return table, nil
}
