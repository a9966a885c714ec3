package ecosystem

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"threepm/policy/spec"
)

var errNoApps = errors.New(`has no apps; list them under the key "apps"`)

// parsePM2 reads a file in one of pm2's formats.
func (f *File) parsePM2(text []byte) (err error) {
	var loaded evaluation
	switch ending := extension(f.origin.File); {
	case len(bytes.TrimSpace(text)) == 0:
		return errNoApps
	case ending == ".js", ending == ".cjs", ending == ".mjs":
		loaded, err = evaluate(f.origin, f.shell, evaluationLimit)
	case ending == ".yml", ending == ".yaml":
		err = decodeYAML(text, &loaded.Config)
	default:
		err = decodeJSON(text, &loaded.Config)
	}
	if err != nil {
		return err
	}
	t := translator{warnf: f.warnf}
	if f.entries, err = t.entries(loaded.Config); err != nil {
		return err
	}
	// pm2 loads a file in the process whose environment its apps then inherit.
	lowest := layer{"process.env", spec.Patch{"treekill": true, "env": loaded.Env}}
	for i := range f.entries {
		f.entries[i].layers = slices.Insert(f.entries[i].layers, 0, lowest)
	}
	if len(t.unused) > 0 {
		slices.Sort(t.unused)
		f.warnf("ignored, as 3pm has no use for them: %s", strings.Join(slices.Compact(t.unused), ", "))
	}
	return nil
}

// A translator rewords pm2's tables in 3pm's keys. It takes each key out of a
// table as it reads it, so that what remains is unknown.
type translator struct {
	warnf  func(format string, args ...any)
	unused []string
}

func (t *translator) entries(root any) ([]entry, error) {
	top := topLevel(root)
	apps := t.apps(top)
	if len(apps) == 0 {
		return nil, errNoApps
	}
	deploy, _ := top["deploy"].(table)
	defaults := t.settings("defaults", t.take("", top, keyDefaults))
	delete(top, "$schema")
	t.drop("", top, []string{keyApps, keyDefaults}, []string{"deploy", "static"})

	named := make([]bool, len(apps))
	for i, value := range apps {
		app, ok := value.(table)
		if !ok {
			return nil, fmt.Errorf("app %d: must be an object of settings, such as {\"script\": \"app.js\"}", i+1)
		}
		label, app := appLabel(i, app), maps.Clone(app) // YAML's aliases can share a table
		switch t.take(label, app, keyAppendProfile) {
		case true, "true":
			named[i] = true
		case nil, "false":
		default:
			return nil, fmt.Errorf("%s: %s: must be true or false", label, keyAppendProfile)
		}
		apps[i] = t.settings(label, app)
	}
	entries, err := entriesOf(table{keyDefaults: defaults, keyApps: apps})
	for i := range entries {
		entries[i].namedByProfile = named[i]
		entries[i].inherit(deploy)
	}
	return entries, err
}

// topLevel puts a bare list or a bare app under the key apps.
func topLevel(root any) table {
	top, isTable := root.(table)
	if !isTable {
		return table{keyApps: root}
	}
	isApp := slices.ContainsFunc(withCamelCase(appKeys()), func(key string) bool { return top[key] != nil })
	if top[keyApps] != nil || top["pm2"] != nil || !isApp {
		return top
	}
	wrapped := table{keyApps: top}
	if deploy, ok := top["deploy"]; ok {
		wrapped["deploy"] = deploy
		delete(top, "deploy")
	}
	return wrapped
}

func (t *translator) apps(top table) []any {
	switch apps := t.take("", top, keyApps, "pm2").(type) {
	case []any:
		// "production && {...}" leaves a false in the list.
		return slices.DeleteFunc(apps, func(app any) bool { return app == nil || app == false })
	case table:
		return []any{apps}
	}
	return nil
}

// settings rewords a table of settings. What is no table is left for [entriesOf] to refuse.
func (t *translator) settings(label string, value any) any {
	given, ok := value.(table)
	if !ok {
		return value
	}
	given, settings := maps.Clone(given), table{}
	for _, key := range spec.Keys() {
		if value := t.take(label, given, spellings(key)...); value != nil {
			settings[key] = reword(key, value)
		}
	}
	if port := t.take(label, given, keyPort); port != nil {
		settings["env"] = merge(settings["env"], table{"PORT": port})
	}
	if profiles := t.profiles(label, given); profiles != nil {
		settings[keyProfiles] = profiles
	}
	t.drop(label, given, appKeys(), withCamelCase(unusedKeys()))
	return settings
}

// profiles gathers 3pm's profiles and pm2's env_NAME tables.
func (t *translator) profiles(label string, given table) any {
	own := t.take(label, given, keyProfiles)
	named, ok := own.(table)
	if !ok && own != nil {
		return own
	}
	profiles := table{}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		profiles[name] = t.settings(withProfile(label, name), named[name])
	}
	for key, env := range given {
		if name, ok := strings.CutPrefix(key, profilePrefix); ok && name != "" {
			delete(given, key)
			if isUnset("env", env) {
				env = table{}
			}
			profiles[name] = merge(profiles[name], table{"env": flatten(env)})
		}
	}
	if len(profiles) == 0 {
		return nil
	}
	return profiles
}

// merge lays one table over another, and those inside them likewise. A value
// that is no table prevails, so that it is refused later.
func merge(under, over any) any {
	lower, lowerIsTable := under.(table)
	upper, upperIsTable := over.(table)
	switch {
	case under == nil, !upperIsTable:
		return over
	case !lowerIsTable:
		return under
	}
	merged := maps.Clone(lower)
	for key, value := range upper {
		merged[key] = merge(lower[key], value)
	}
	return merged
}

// take removes the spellings of a key from a table, and returns the value of
// the first that is set.
func (t *translator) take(label string, from table, keys ...string) (value any) {
	var winner string
	for _, key := range withCamelCase(keys) {
		next := from[key]
		delete(from, key)
		switch {
		case isUnset(keys[0], next):
		case value == nil:
			value, winner = next, key
		case !reflect.DeepEqual(value, next):
			t.warnf("%s: ignored, as %s says otherwise; keep one of the two", at(label, key), winner)
		}
	}
	return value
}

// drop reports the keys that remain in a table.
func (t *translator) drop(label string, rest table, valid, unused []string) {
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		if slices.Contains(unused, key) {
			t.unused = append(t.unused, key)
		} else {
			t.warnf("%s: unknown key, ignored; did you mean %s?", at(label, key), spec.Nearest(key, valid))
		}
	}
}

func at(label, key string) string {
	if label == "" {
		return key
	}
	return label + ": " + key
}

// inherit gives each profile the variables of the deploy target of its name,
// below all that the app sets itself.
func (e *entry) inherit(deploy table) {
	for name, value := range deploy {
		target, _ := value.(table)
		env, ok := flatten(target["env"]).(table)
		if !ok || name == "" {
			continue
		}
		for _, layer := range e.layers {
			own, _ := layer.patch["env"].(table)
			for variable := range own {
				delete(env, variable)
			}
		}
		e.profiles[name] = slices.Insert(slices.Clone(e.profiles[name]), 0, layer{"deploy." + name, spec.Patch{"env": env}})
	}
}
