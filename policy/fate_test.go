package policy

import (
	"syscall"
	"testing"

	"threepm/policy/spec"
)

func TestFate(t *testing.T) {
	ended := func(reason Reason, exit Exit) State {
		return State{Gen: 1, LastEnding: Ending{Gen: 1, Cause: Cause{Reason: reason}, Exit: exit}}
	}
	stopped := ended(ReasonUser, Exit{Signal: syscall.SIGINT})
	stopped.Dormant = true
	errored := State{Gen: 1, Wanted: true, GaveUp: true}
	plain, scheduled := spec.Spec{StopExitCodes: []int{3}}, spec.Spec{CronRestart: "@daily"}
	watching := spec.Spec{Watch: []string{"."}}

	for name, c := range map[string]struct {
		spec  spec.Spec
		state State
		want  Fate
	}{
		"runs":                   {plain, State{Gen: 1, Current: Incarnation{Gen: 1}}, Ongoing},
		"backs off":              {plain, State{Gen: 1, RespawnAt: 1}, Ongoing},
		"waits for a live app":   {plain, State{Awaiting: true, Order: Order{Wait: WaitForReady}}, Ongoing},
		"waits for a dead app":   {plain, State{Awaiting: true, Order: Order{Wait: WaitForUser}}, Failed},
		"was never to start":     {plain, State{}, Finished},
		"succeeded":              {plain, ended(ReasonExit, Exit{}), Finished},
		"gave a stop code":       {plain, ended(ReasonExit, Exit{Code: 3}), Finished},
		"gave another code":      {plain, ended(ReasonExit, Exit{Code: 4}), Failed},
		"was killed":             {plain, ended(ReasonExit, Exit{Signal: syscall.SIGSEGV}), Failed},
		"ran out of memory":      {plain, ended(ReasonOOM, Exit{Signal: syscall.SIGKILL}), Failed},
		"could not be spawned":   {plain, State{Gen: 1, LastFailure: SpawnFailed{Gen: 1}}, Failed},
		"gave up":                {plain, errored, Failed},
		"was stopped":            {plain, stopped, Finished},
		"awaits its schedule":    {scheduled, State{Wanted: true}, Ongoing},
		"was taken off schedule": {scheduled, stopped, Finished},
		"awaits a mended file":   {watching, errored, Ongoing},
		"watches, never started": {watching, State{}, Finished},
	} {
		if got := c.state.Fate(&c.spec); got != c.want {
			t.Errorf("a row that %s has fate %d, want %d", name, got, c.want)
		}
	}
}
