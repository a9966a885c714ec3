package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// A Patch is some settings as a user gave them, by key. Its values are what a
// TOML, JSON or YAML decoder yields, or a flag's text; nil restores the
// default. Every way of describing an app becomes a Patch, so that there is
// one parser.
type Patch map[string]any

// A KeyError says what is wrong with one setting.
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

func keyErrorf(key, format string, args ...any) error {
	return &KeyError{key, fmt.Errorf(format, args...)}
}

const (
	guardWindowKey = "guard_window"
	// leastBareWindow is where a number stops being a likely slip for seconds.
	leastBareWindow = 100
)

// With returns s with the patch laid over it: env is merged by name, and any
// other setting is replaced. The error is a [*KeyError]. The result may still
// fail [Spec.Validate], as a later patch can complete it.
func (s Spec) With(patch Patch) (Spec, error) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		setting, ok := Lookup(key)
		if !ok {
			return s, keyErrorf(key, "unknown key; did you mean %s?", Nearest(key, Keys()))
		}
		value := patch[key]
		if key == guardWindowKey {
			if n, bare := asNumber(value); bare && n > 0 && n < leastBareWindow {
				return s, keyErrorf(key, "a bare %v would be milliseconds; give a unit, as in %[1]vs", n)
			} else if value == none {
				value = nil
			}
		}
		if value == nil {
			defaults := Default()
			setting.in(&s).Set(setting.in(&defaults))
		} else if err := decode(setting.in(&s), value); err != nil {
			return s, &KeyError{key, err}
		}
	}
	err := s.reconcileRestart(patch)
	return s, err
}

// reconcileRestart keeps the two ways of saying "never restart" in step, so
// that the later patch wins whichever it uses.
func (s *Spec) reconcileRestart(patch Patch) error {
	_, hasSwitch := patch["autorestart"]
	_, hasPolicy := patch["restart_policy"]
	restarts := s.RestartPolicy != RestartNever
	switch {
	case s.Autorestart == restarts:
	case hasSwitch && hasPolicy:
		return keyErrorf("autorestart", "%t contradicts restart_policy %q; keep one of the two", s.Autorestart, s.RestartPolicy)
	case hasPolicy:
		s.Autorestart = restarts
	case s.Autorestart:
		s.RestartPolicy = RestartAlways
	default:
		s.RestartPolicy = RestartNever
	}
	return nil
}

// MarshalJSON writes the settings that differ from their defaults, environment
// values included. [View] is the form to show.
func (s Spec) MarshalJSON() ([]byte, error) {
	defaults := Default()
	given := Patch{}
	for _, setting := range Diff(&s, &defaults) {
		given[setting.Key] = setting.in(&s).Interface()
	}
	return json.Marshal(given)
}

// UnmarshalJSON reads an object of settings as a [Patch] over the defaults.
func (s *Spec) UnmarshalJSON(data []byte) error {
	var patch Patch
	err := json.Unmarshal(data, &patch)
	if err != nil {
		return errors.New("a spec must be an object of settings")
	}
	if ms, bare := patch[guardWindowKey].(float64); bare { // as MarshalJSON wrote it, so no slip
		patch[guardWindowKey] = strconv.FormatFloat(ms, 'f', -1, 64) + "ms"
	}
	*s, err = Default().With(patch)
	return err
}

// Fields is a [Spec] without its sparse JSON form.
type Fields Spec

// A View is a spec as it is shown: every setting, sizes in bytes, times in
// milliseconds, and no environment values.
type View struct {
	Fields
	Env []string `json:"env"` // the names alone
}

// View returns the form of s that is safe to show.
func (s Spec) View() View {
	names := s.Env.Names()
	s.Env = nil
	s.Instances = s.Instances.orOne()
	if s.LogMaxSize == 0 && (s.OutFile == "" || s.ErrorFile == "") {
		s.LogMaxSize = HomeLogMaxSize
	}
	for _, setting := range settings() {
		// Scripts iterate over lists, which null would break.
		if value := setting.in(&s); value.Kind() == reflect.Slice && value.IsNil() {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		}
	}
	return View{Fields(s), names}
}
