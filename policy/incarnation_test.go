package policy

import (
	"syscall"
	"testing"
	"time"

	"threepm/policy/spec"
)

func TestALifeWithTheDefaults(t *testing.T) {
	r := newRow(t, nil)
	r.on(Start{}, "spawn 1", Launching)
	r.on(Spawned{Gen: 1}, "<start>, <online>", Online)
	r.after(time.Second, "", Online)
	if r.Deadline() != 0 {
		t.Error("a settled row still wants a tick")
	}
	r.on(Stop{}, "SIGINT 1", Stopping)
	r.after(1600*ms, "SIGKILL 1", Stopping)
	r.on(Exited{Gen: 1, Exit: Exit{Signal: syscall.SIGKILL}}, "", Stopping)
	r.on(Vacated{1}, "<exit>, <stop>", Stopped)
	r.on(Start{}, "spawn 2", Launching)
	r.counts(0, 0)
}

func TestWaitReadyGoesOnlineAnywayAtListenTimeout(t *testing.T) {
	r := newRow(t, spec.Patch{"wait_ready": true})
	r.feed(Start{})
	r.on(Spawned{Gen: 1}, "<start>", Launching)
	r.after(3*time.Second, "<online>", Online)
	r.ignores(Ready{1})
}

func TestAWrapperThatExitsFirstLeavesItsGroupUntilKillTimeout(t *testing.T) {
	r := onlineRow(t, spec.Patch{"kill_signal": "SIGTERM", "kill_timeout": "5s"})
	r.on(Stop{}, "SIGTERM 1", Stopping)
	r.pass(time.Second)
	r.on(Exited{Gen: 1}, "", Stopping)
	r.on(Restart{ReasonUser}, "", Stopping) // no second signal, and no more time
	r.after(4*time.Second, "SIGKILL 1", Stopping)
	r.on(Vacated{1}, "<exit>, <restart>, spawn 2", Launching)
}

func TestAnExitOfTheLeadersOwnEndsItsGroupAtOnce(t *testing.T) {
	r := onlineRow(t, nil)
	r.on(Exited{Gen: 1, Exit: Exit{Code: 1}}, "SIGKILL 1", Stopping)
	r.on(Vacated{1}, "<exit>, <restart>, spawn 2", Launching)
}

func TestAnOOMKillIsACrashWithItsOwnReason(t *testing.T) {
	for policy, want := range map[string]Status{"always": Launching, "on-failure": Launching, "never": Stopped} {
		t.Run(policy, func(t *testing.T) {
			r := onlineRow(t, spec.Patch{"restart_policy": policy})
			r.feed(Exited{Gen: 1, Exit: Exit{Signal: syscall.SIGKILL}, OOM: true}, Vacated{1})
			r.is(want)
			if got := r.LastEnding.Cause.Reason; got != ReasonOOM {
				t.Errorf("the reason is %s", got)
			}
		})
	}
}

func TestStartOutcome(t *testing.T) {
	spawned, crash := Spawned{Gen: 1}, Exited{Gen: 1, Exit: Exit{Code: 1}}
	for _, test := range []struct {
		name   string
		goal   Goal
		events []Event // a second passes before a Tick
		want   Outcome
	}{
		{"not yet spawned", GoalUnderWay, nil, Pending},
		{"spawned", GoalUnderWay, []Event{spawned}, Succeeded},
		{"not spawned", GoalUnderWay, []Event{SpawnFailed{1, "no script"}}, NotSpawned},
		{"called off", GoalUnderWay, []Event{Stop{}, SpawnSkipped{1}}, Interrupted},
		{"online for less than min_uptime", GoalSettled, []Event{spawned}, Pending},
		{"settled", GoalSettled, []Event{spawned, Tick{}}, Succeeded},
		{"crashed", GoalSettled, []Event{spawned, crash, Vacated{1}}, EndedEarly},
		{"tripped", GoalSettled, []Event{spawned, leak(1), crash, Vacated{1}}, EndedEarly},
		{"stopped", GoalSettled, []Event{spawned, Stop{}, crash, Vacated{1}}, Interrupted},
		{"shut down", GoalSettled, []Event{spawned, Shutdown{}, crash, Vacated{1}}, Interrupted},
		{"restarted", GoalSettled, []Event{spawned, Restart{ReasonUser}, crash, Vacated{1}}, Pending},
		{"restarted and settled", GoalSettled, []Event{spawned, Restart{ReasonUser}, crash, Vacated{1}, Spawned{Gen: 2}, Tick{}}, Succeeded},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRow(t, guarded(nil))
			r.feed(Start{})
			for _, event := range test.events {
				if event == (Tick{}) {
					r.now = r.now.Add(time.Second)
				}
				r.feed(event)
			}
			if got := r.StartOutcome(1, test.goal); got != test.want {
				t.Errorf("got outcome %d, want %d", got, test.want)
			}
		})
	}
}

func TestAStartMayAwaitTheAppsWord(t *testing.T) {
	for _, word := range []Event{Ready{1}, Tick{}} {
		r := newRow(t, guarded(spec.Patch{"wait_ready": true}))
		r.feed(Start{})
		r.feed(Spawned{Gen: 1})
		before := r.StartOutcome(1, GoalSaidReady)
		r.now = r.now.Add(3 * time.Second)
		r.feed(word)
		if after := r.StartOutcome(1, GoalSaidReady); before != Pending || after != Succeeded {
			t.Errorf("%T took the outcome from %d to %d", word, before, after)
		}
	}
}

func TestAJobThatSucceedsHasStartedWell(t *testing.T) {
	for _, test := range []struct {
		policy string
		code   int
		want   Outcome
	}{{"on-failure", 0, Succeeded}, {"never", 0, Succeeded}, {"never", 1, EndedEarly}, {"always", 0, EndedEarly}} {
		r := newRow(t, guarded(spec.Patch{"restart_policy": test.policy}))
		for _, event := range []Event{Start{}, Spawned{Gen: 1}, Exited{Gen: 1, Exit: Exit{Code: test.code}}, Vacated{1}} {
			r.feed(event)
		}
		if got := r.StartOutcome(1, GoalSettled); got != test.want {
			t.Errorf("code %d under %s gives outcome %d, want %d", test.code, test.policy, got, test.want)
		}
	}
}
