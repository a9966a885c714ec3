package policy

import (
	"syscall"
	"testing"
	"time"

	"threepm/policy/spec"
)

func TestSoftGuardsOffLeavesTheLimitsToTheKernelOnlyIfItEnforcesThem(t *testing.T) {
	r := onlineRow(t, guarded(spec.Patch{"soft_guards": false, "cgroup_enforce": true}))
	r.ignores(leak(1))
	r.ignores(spin(1))
	r = onlineRow(t, guarded(spec.Patch{"soft_guards": false}))
	r.on(leak(1), "SIGINT 1, <trip>", Stopping)
}

func TestAnOOMKillInTheLeafExplainsOnlyAnExitBySIGKILL(t *testing.T) {
	for exit, want := range map[Exit]Reason{
		{Signal: syscall.SIGKILL}: ReasonOOM, {Code: 137}: ReasonOOM, {Unknown: true}: ReasonOOM,
		{Signal: syscall.SIGSEGV}: ReasonExit, {Code: 1}: ReasonExit,
	} {
		r := onlineRow(t, nil)
		r.feed(Exited{Gen: 1, Exit: exit, OOM: true}, Vacated{1})
		if got := r.LastEnding.Cause.Reason; got != want || (r.OOMKills == 1) != (want == ReasonOOM) {
			t.Errorf("%s: the reason is %s with %d OOM kills, want %s", exit, got, r.OOMKills, want)
		}
	}
}

func TestAnOOMKillDuringAStopIsCountedUnlessTheSIGKILLWasOurs(t *testing.T) {
	for _, test := range []struct {
		stop  []Event
		want  Reason
		kills int
	}{
		{[]Event{leak(1)}, ReasonOOM, 1},
		{[]Event{Stop{}}, ReasonUser, 1},
		{[]Event{leak(1), Tick{}}, ReasonMemory, 0},
	} {
		r := onlineRow(t, guarded(nil))
		for _, event := range test.stop {
			r.feed(event)
			r.now = r.now.Add(time.Minute)
		}
		r.feed(Exited{Gen: 1, Exit: Exit{Signal: syscall.SIGKILL}, OOM: true}, Vacated{1})
		if got := r.LastEnding.Cause.Reason; got != test.want || r.OOMKills != test.kills {
			t.Errorf("after %v the reason is %s with %d OOM kills, want %s with %d", test.stop, got, r.OOMKills, test.want, test.kills)
		}
	}
}
