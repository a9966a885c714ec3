package policy

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"threepm/policy/spec"
)

func TestWhichExitsRespawn(t *testing.T) {
	var (
		clean, failed, three = Exit{}, Exit{Code: 1}, Exit{Code: 3}
		quit, unknown        = Exit{Signal: syscall.SIGQUIT}, Exit{Unknown: true} // SIGQUIT is 3
	)
	for _, test := range []struct {
		settings       spec.Patch
		respawn, rests []Exit
	}{
		{nil, []Exit{clean, failed, quit, unknown}, nil},
		{spec.Patch{"restart_policy": "on-failure"}, []Exit{failed, quit}, []Exit{clean, unknown}},
		{spec.Patch{"restart_policy": "never"}, nil, []Exit{clean, failed, quit, unknown}},
		{spec.Patch{"autorestart": false}, nil, []Exit{clean, failed, quit, unknown}},
		// A signal is neither code 0, nor its own number, nor that plus 128.
		{spec.Patch{"stop_exit_codes": "0 3 131"}, []Exit{failed, quit}, []Exit{clean, three, unknown}},
		{spec.Patch{"stop_exit_codes": "3", "restart_policy": "on-failure"}, []Exit{failed, quit}, []Exit{clean, three}},
	} {
		for want, exits := range map[Status][]Exit{Launching: test.respawn, Stopped: test.rests} {
			for _, exit := range exits {
				t.Run(fmt.Sprint(test.settings, " ", exit), func(t *testing.T) {
					r := onlineRow(t, test.settings)
					r.exit(exit)
					r.is(want)
					if r.Wanted != (want == Launching) || r.LastEnding.Exit != exit {
						t.Errorf("wanted is %t and the last exit %s", r.Wanted, r.LastEnding.Exit)
					}
				})
			}
		}
	}
}

func TestTheWaitsOfASeries(t *testing.T) {
	for _, test := range []struct {
		settings spec.Patch
		want     []time.Duration
	}{
		{nil, []time.Duration{0, 100 * ms, 150 * ms, 225 * ms}},
		{spec.Patch{"restart_delay": "0"}, []time.Duration{0, 0, 0}},
		{spec.Patch{"restart_delay": "2s"}, []time.Duration{2000 * ms, 2000 * ms, 2000 * ms}},
		{spec.Patch{"exp_backoff_restart_delay": "6s"}, []time.Duration{6000 * ms, 9000 * ms, 13500 * ms, 15000 * ms, 15000 * ms}},
		{spec.Patch{"exp_backoff_restart_delay": "20s"}, []time.Duration{20000 * ms, 20000 * ms}},
		{spec.Patch{"exp_backoff_restart_delay": "200", "restart_delay": "2s"}, []time.Duration{200 * ms, 300 * ms}},
	} {
		for _, cause := range []string{"crashes", "trips"} {
			t.Run(fmt.Sprint(test.settings, " ", cause), func(t *testing.T) {
				r := onlineRow(t, guarded(test.settings))
				for range 2 { // a stable run begins the series anew
					for i, want := range test.want {
						if cause == "trips" {
							r.feed(leak(r.Gen))
						}
						r.crash()
						if got := r.comeUp(); got != want {
							t.Fatalf("wait %d is %s, want %s", i+1, got, want)
						}
					}
					r.pass(time.Minute)
				}
			})
		}
	}
}

func TestSixteenUnstableCrashesEndErroredAndStillWanted(t *testing.T) {
	r := newRow(t, nil)
	r.feed(Start{})
	for range 16 {
		r.comeUp()
		r.pass(time.Second - 1)
		r.crash()
	}
	r.is(Errored)
	r.counts(15, 16)
	if !r.Wanted || r.Deadline() != 0 {
		t.Errorf("got %+v, want a wanted row with no deadline", r.State)
	}
	r.on(Start{}, "spawn 17", Launching)
	r.counts(15, 0)
}

func TestARunOfMinUptimeResetsTheCount(t *testing.T) {
	r := onlineRow(t, spec.Patch{"max_restarts": "2"})
	r.crash()
	r.comeUp()
	r.counts(1, 1)
	r.pass(time.Second)
	r.crash()
	r.counts(2, 0)
}

func TestAnExitBeforeReadinessIsUnstableHoweverLate(t *testing.T) {
	r := newRow(t, spec.Patch{"wait_ready": true, "listen_timeout": "60s", "min_uptime": "0"})
	r.feed(Start{}, Spawned{Gen: 1})
	r.pass(30 * time.Second)
	r.crash()
	r.counts(1, 1)
}

func TestResetClearsTheCountersAndTheBackoff(t *testing.T) {
	r := onlineRow(t, nil)
	for range 3 {
		r.crash()
		r.comeUp()
	}
	r.on(Reset{}, "", Online)
	r.counts(0, 0)
	r.crash()
	r.is(Launching)
}

func TestFailedSpawnsSpendTheBudgetAndLeaveTheirReason(t *testing.T) {
	r := newRow(t, spec.Patch{"max_restarts": "3"})
	r.on(Start{}, "spawn 1", Launching)
	r.on(SpawnFailed{1, "no cgroup"}, "<spawn-failed>, <restart>, spawn 2", Launching)
	r.on(SpawnFailed{2, "no cgroup"}, "<spawn-failed>, <restart>", WaitingRestart)
	r.after(100*ms, "spawn 3", Launching)
	r.on(SpawnFailed{3, "no log file"}, "<spawn-failed>, <errored>", Errored)
	if r.LastFailure.Error != "no log file" || !r.Wanted {
		t.Errorf("got %+v, want a wanted row with the last error", r.State)
	}
	r.feed(Start{}, Spawned{Gen: 4})
	if r.LastFailure != (SpawnFailed{}) {
		t.Errorf("%+v outlasted a spawn that worked", r.LastFailure)
	}
}

func TestAFailedSpawnIsNotRetriedUnderRestartPolicyNever(t *testing.T) {
	r := newRow(t, spec.Patch{"restart_policy": "never"})
	r.feed(Start{})
	r.on(SpawnFailed{1, "no script"}, "<spawn-failed>, <errored>", Errored)
}
