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
		settle bool
		events []Event // a second passes before a Tick
		want   Outcome
	}{
		{"not yet spawned", false, nil, Pending},
		{"spawned", false, []Event{spawned}, Succeeded},
		{"not spawned", false, []Event{SpawnFailed{1, "no script"}}, NotSpawned},
		{"called off", false, []Event{Stop{}, SpawnSkipped{1}}, Interrupted},
		{"online for less than min_uptime", true, []Event{spawned}, Pending},
		{"settled", true, []Event{spawned, Tick{}}, Succeeded},
		{"crashed", true, []Event{spawned, crash, Vacated{1}}, EndedEarly},
		{"tripped", true, []Event{spawned, leak(1), crash, Vacated{1}}, EndedEarly},
		{"stopped", true, []Event{spawned, Stop{}, crash, Vacated{1}}, Interrupted},
		{"shut down", true, []Event{spawned, Shutdown{}, crash, Vacated{1}}, Interrupted},
		{"restarted", true, []Event{spawned, Restart{ReasonUser}, crash, Vacated{1}}, Pending},
		{"restarted and settled", true, []Event{spawned, Restart{ReasonUser}, crash, Vacated{1}, Spawned{Gen: 2}, Tick{}}, Succeeded},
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
			if got := r.StartOutcome(1, test.settle); got != test.want {
				t.Errorf("got outcome %d, want %d", got, test.want)
			}
		})
	}
}
