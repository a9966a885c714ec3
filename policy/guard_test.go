package policy

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"threepm/policy/spec"
)

func TestATripStopsGracefullyAndRestartsAsAfterACrash(t *testing.T) {
	r := onlineRow(t, guarded(spec.Patch{"restart_delay": "2s"}))
	r.pass(5 * time.Second)
	r.on(leak(1), "SIGINT 1, <trip>", Stopping)
	r.ignores(leak(1))
	r.after(1600*ms, "SIGKILL 1", Stopping)
	r.on(Exited{Gen: 1, Exit: Exit{Signal: syscall.SIGKILL}}, "", Stopping)
	r.on(Vacated{1}, "<exit>, <restart>", WaitingRestart)
	r.after(2*time.Second, "spawn 2", Launching)
	r.on(Spawned{Gen: 2}, "<start>, <online>", Online)
	r.ignores(leak(1))
	r.counts(1, 1)

	want := Ending{1, Cause{Reason: ReasonMemory, Uptime: 5 * time.Second, Figure: 900 * mib, Limit: 300 * mib}, Exit{Signal: syscall.SIGKILL}}
	if r.LastEnding != want {
		t.Errorf("the last ending is %+v, want %+v", r.LastEnding, want)
	}
}

func TestWhichSamplesTrip(t *testing.T) {
	tree, leader := guarded(nil), guarded(spec.Patch{"limit_scope": "leader"})
	for _, test := range []struct {
		name     string
		settings spec.Patch
		sample   Event
		want     Reason
	}{
		{"memory at the limit", tree, MemorySampled{Gen: 1, Tree: 300 * mib}, ""},
		{"memory a byte above", tree, MemorySampled{Gen: 1, Tree: 300*mib + 1}, ReasonMemory},
		{"cpu at the limit", tree, CPUSampled{Gen: 1, Tree: 80}, ""},
		{"one cpu sample just above", tree, CPUSampled{Gen: 1, Tree: 80.01}, ReasonCPU},
		{"the first cpu sample", spec.Patch{"max_cpu_percent": "0.001"}, CPUSampled{Gen: 1}, ""},
		{"two cores under a limit of 250", spec.Patch{"max_cpu_percent": "250"}, CPUSampled{Gen: 1, Tree: 200}, ""},
		{"three cores under a limit of 250", spec.Patch{"max_cpu_percent": "250"}, CPUSampled{Gen: 1, Tree: 300}, ReasonCPU},
		{"cpu that the kernel caps", tree, CPUSampled{Gen: 1, Tree: 81, Capped: true}, ""},
		{"memory with only a cpu limit", spec.Patch{"max_cpu_percent": "80"}, leak(1), ""},
		{"cpu with only a memory limit", spec.Patch{"max_memory_restart": "300M"}, spin(1), ""},
		{"memory under cgroup_enforce", guarded(spec.Patch{"cgroup_enforce": true}), leak(1), ReasonMemory},

		{"tree scope, a fat child", tree, MemorySampled{Gen: 1, Tree: 400 * mib, Leader: 2 * mib}, ReasonMemory},
		{"tree scope, a busy child", tree, CPUSampled{Gen: 1, Tree: 100, Leader: 1}, ReasonCPU},
		{"leader scope, a fat child", leader, MemorySampled{Gen: 1, Tree: 400 * mib, Leader: 2 * mib}, ""},
		{"leader scope, a busy child", leader, CPUSampled{Gen: 1, Tree: 100, Leader: 1}, ""},
		{"leader scope, a fat leader", leader, leak(1), ReasonMemory},
		{"leader scope, a busy leader", leader, spin(1), ReasonCPU},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := onlineRow(t, test.settings)
			if test.want == "" {
				r.ignores(test.sample)
				return
			}
			r.on(test.sample, "SIGINT 1, <trip>", Stopping)
			if got := r.Current.Cause.Reason; got != test.want {
				t.Errorf("the reason is %s, want %s", got, test.want)
			}
		})
	}
}

func TestAGuardTrippingOnEveryIncarnationEndsErroredWithTheDefaults(t *testing.T) {
	r := newRow(t, guarded(nil))
	r.feed(Start{})
	for range 16 {
		r.comeUp()
		r.pass(2 * time.Second) // past min_uptime, which alone would make it stable
		r.feed(spin(r.Gen))
		r.exit(Exit{})
	}
	r.is(Errored)
	r.counts(15, 16)
	r.pass(time.Hour)
	r.is(Errored)
}

func TestAnAppThatTripsOnlyAfterTheMarginIsNeverErrored(t *testing.T) {
	r := onlineRow(t, guarded(nil))
	for range 40 {
		r.pass(11 * time.Second)
		r.feed(leak(r.Gen))
		r.exit(Exit{})
		if waited := r.comeUp(); waited != 0 {
			t.Fatalf("a stable trip waited %s", waited)
		}
	}
	r.counts(40, 0)
}

func TestATripIsJudgedOnItsUptimeAtTheTrip(t *testing.T) {
	for _, test := range []struct{ minUptime, period, line time.Duration }{
		{time.Second, time.Second, 11 * time.Second},
		{time.Second, 50 * ms, 11 * time.Second},
		{time.Second, 3333 * ms, 11 * time.Second},
		{time.Second, 5 * time.Second, 16 * time.Second},
		{time.Minute, time.Second, 70 * time.Second},
	} {
		for uptime, unstable := range map[time.Duration]int{test.line - 1: 2, test.line: 0} {
			t.Run(fmt.Sprintf("min_uptime %s, period %s, uptime %s", test.minUptime, test.period, uptime), func(t *testing.T) {
				r := onlineRow(t, guarded(spec.Patch{"min_uptime": test.minUptime.String(), "kill_timeout": "90s"}))
				r.crash()
				r.comeUp()
				r.pass(uptime)
				r.feed(CPUSampled{Gen: 2, Tree: 100, Period: test.period})
				r.pass(80 * time.Second) // the graceful stop does not count
				r.exit(Exit{})
				r.comeUp()
				r.counts(2, unstable)
			})
		}
	}
}

func TestUnderWaitReadyATripsUptimeCountsFromGoingOnline(t *testing.T) {
	for name, goOnline := range map[string]func(*row){
		"at the ready signal": func(r *row) { r.pass(20 * time.Second); r.on(Ready{1}, "<online>", Online) },
		"at listen_timeout":   func(r *row) { r.after(30*time.Second, "<online>", Online) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRow(t, guarded(spec.Patch{"wait_ready": true, "listen_timeout": "30s"}))
			r.feed(Start{}, Spawned{Gen: 1})
			r.ignores(leak(1))
			goOnline(r)
			r.pass(10 * time.Second)
			r.on(leak(1), "SIGINT 1, <trip>", Stopping)
			r.counts(0, 1)
		})
	}
}

func TestDeliberateRestartsNeverCount(t *testing.T) {
	r := onlineRow(t, spec.Patch{"max_restarts": "0", "restart_delay": "5s"})
	for gen := uint64(1); gen <= 20; gen++ {
		r.on(Restart{ReasonUser}, fmt.Sprint("SIGINT ", gen), Stopping)
		r.feed(Exited{Gen: gen, Exit: Exit{Code: 1}})
		r.on(Vacated{gen}, fmt.Sprint("<exit>, <restart>, spawn ", gen+1), Launching)
		r.comeUp()
	}
	r.counts(20, 0)
}

func TestACommandDuringAGuardsStopStartsANewSeries(t *testing.T) {
	for command, want := range map[Event]Status{Restart{ReasonUser}: Launching, Stop{}: Stopped} {
		t.Run(fmt.Sprintf("%T", command), func(t *testing.T) {
			r := onlineRow(t, guarded(spec.Patch{"max_restarts": "2", "exp_backoff_restart_delay": "1s"}))
			r.crash()
			r.comeUp()
			r.feed(leak(2)) // the last of the budget
			r.on(command, "", Stopping)
			r.exit(Exit{})
			r.is(want)
			if r.Unstable != 0 || r.Backoff != 0 || r.LastEnding.Cause.Reason != ReasonMemory {
				t.Errorf("got %+v, want a new series after an ending for memory", r.State)
			}
		})
	}
}

func TestNoBudgetErrorsOnTheFirstTripAsOnTheFirstCrash(t *testing.T) {
	for _, uptime := range []time.Duration{0, time.Hour} {
		for _, cause := range []Event{leak(1), spin(1), Exited{Gen: 1, Exit: Exit{Code: 1}}} {
			t.Run(fmt.Sprintf("%T after %s", cause, uptime), func(t *testing.T) {
				r := onlineRow(t, guarded(spec.Patch{"max_restarts": "0"}))
				r.pass(uptime)
				r.feed(cause, Exited{Gen: 1})
				r.on(Vacated{1}, "<exit>, <errored>", Errored)
			})
		}
	}
}

func TestAGuardRestartsWhateverTheRestartPolicyAndTheStopExitCodes(t *testing.T) {
	for _, settings := range []spec.Patch{
		{"restart_policy": "never"}, {"autorestart": false}, {"restart_policy": "on-failure"}, {"stop_exit_codes": "0"},
	} {
		t.Run(fmt.Sprint(settings), func(t *testing.T) {
			r := onlineRow(t, guarded(settings))
			r.feed(leak(1), Exited{Gen: 1})
			r.on(Vacated{1}, "<exit>, <restart>, spawn 2", Launching)
			r.comeUp()
			r.exit(Exit{}) // the same exit, but its own
			r.is(Stopped)
		})
	}
}
