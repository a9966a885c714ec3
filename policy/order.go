package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"threepm/policy/spec"
)

// An Order is what depends_on currently asks of a row: to hold back its start, or
// its stop. It is also the event that sets [State.Order].
type Order struct {
	// Wait is for the apps that this one depends on.
	Wait Wait `json:"wait,omitzero"`
	// Needed says that an app that depends on this one is being stopped.
	Needed bool `json:"needed,omitzero"`
}

// A Wait is how far an app is from ready. Of several, the greatest counts.
type Wait int

// The waits.
const (
	NoWait       Wait = iota
	WaitBriefly       // for a spawn or a restart
	WaitForReady      // for the app's own word, its health or its backoff
	WaitForUser       // it is stopped or errored
)

func (e Order) apply(t *step) {
	t.Order = e
	if !e.Needed && t.Current.Phase == Outlasting {
		t.beginStop(&t.Current)
	}
	if e.Wait == NoWait && t.Awaiting {
		t.spawn()
	}
}

// Readiness returns how far the row keeps those who depend on its app waiting.
// An app is as ready as its readiest row, and a job that succeeded is ready.
func (s *State) Readiness(of *spec.Spec) Wait {
	switch status := s.Status(); {
	case status == Online:
		return NoWait
	case s.Awaiting:
		return s.Order.Wait
	case s.Current.Phase == Spawning && !s.Current.ending(), s.Then == ThenRestart:
		return WaitBriefly
	case s.Then == ThenRest && s.Current.Cause.Reason == ReasonExit: // a job has exited, and its tree is being cleared
		return WaitBriefly
	case status == Stopped && !Respawns(of, Exit{}) && s.done():
		return NoWait
	case status == Stopped, status == Errored, s.Then == ThenRest:
		return WaitForUser
	default:
		return WaitForReady
	}
}

// done reports whether a job that rests has succeeded. After a reboot its
// ending is forgotten and it is not run again, so it counts as done: otherwise
// its dependents would wait for ever.
func (s *State) done() bool {
	if s.Gen == 0 {
		return !s.Wanted
	}
	return s.LastEnding.Gen == s.Gen && s.LastEnding.Cause.Reason == ReasonExit && s.LastEnding.Exit == Exit{}
}

// Leaving reports whether the row is being stopped or restarted on purpose, and
// so must stop before the apps that it depends on. A row whose own dependents are
// leaving counts too, as the middle of a chain may be a job that has finished.
func (s *State) Leaving() bool { return s.Then == ThenRest || s.Then == ThenRestart || s.Order.Needed }

// Depths gives each app the length of its longest chain of dependencies. needs
// has each app's depends_on; a name that it lacks has none. The error gives the
// path of a cycle.
func Depths(needs map[string][]string) (map[string]int, error) {
	const visiting = -1
	depths := map[string]int{}
	var visit func(path []string) error
	visit = func(path []string) error {
		name := path[len(path)-1]
		switch depth, seen := depths[name]; {
		case depth == visiting:
			cycle := path[slices.Index(path, name):]
			return fmt.Errorf("depends_on has a cycle: %s; remove one link", strings.Join(cycle, " -> "))
		case seen:
			return nil
		}
		depths[name] = visiting
		deepest := 0
		for _, need := range needs[name] {
			if err := visit(append(path, need)); err != nil {
				return err
			}
			deepest = max(deepest, depths[need]+1)
		}
		depths[name] = deepest
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if err := visit([]string{name}); err != nil {
			return nil, err
		}
	}
	return depths, nil
}
