package spec

import (
	"fmt"
	"maps"
	"slices"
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

const guardWindowKey = "guard_window"

// With returns s with the patch laid over it: env is merged by name, and any
// other setting is replaced. The error is a [*KeyError]. The result may still
// fail [Spec.Validate], as a later patch can complete it.
func (s Spec) With(patch Patch) (Spec, error) {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		setting, ok := Lookup(key)
		if !ok {
			return s, keyErrorf(key, "unknown key; did you mean %s?", Nearest(key, Keys()))
		}
		if err := s.set(setting, patch[key]); err != nil {
			return s, &KeyError{key, err}
		}
	}
	err := s.reconcileRestart(patch)
	return s, err
}

func (s *Spec) set(setting Setting, value any) error {
	if setting.Key == guardWindowKey {
		// A window of a few milliseconds is no window, so seconds were meant.
		const leastBare = 100
		if n, bare := asNumber(value); bare && n > 0 && n < leastBare {
			return fmt.Errorf("a bare %v would be milliseconds; give a unit, as in %[1]vs", n)
		}
		if value == none {
			value = nil
		}
	}
	if value == nil {
		defaults := Default()
		setting.in(s).Set(setting.in(&defaults))
		return nil
	}
	return decode(setting.in(s), value)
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
