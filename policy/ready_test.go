package policy

import (
	"strings"
	"testing"
	"time"

	"threepm/policy/spec"
)

func TestTheFirstPassMeansReadyAndFailuresInARowTrip(t *testing.T) {
	r := newRow(t, spec.Patch{"health": checkTwice(), "restart_policy": "never"})
	r.feed(Start{}, Spawned{Gen: 1})
	r.ignores(Probed{1, "refused"})
	r.after(3*time.Second, "", Launching)
	r.on(Probed{1, "refused"}, "", Launching)
	r.on(Probed{Gen: 1}, "<online>", Online)
	r.on(Probed{1, "refused"}, "", Online)
	r.on(Probed{1, "answered 503"}, "SIGINT 1, <trip>", Stopping)
	r.exit(Exit{})
	r.counts(1, 1)
	if got := r.LastEnding.Cause.String(); got != "health: answered 503" {
		t.Errorf("the cause is %q", got)
	}
}

func TestAReplacementWithoutItsPortSaysSo(t *testing.T) {
	r := onlineRow(t, spec.Patch{"exec_mode": "cluster"})
	r.feed(Reload{}, Spawned{Gen: 2, Cluster: true}, ListenFailed{2, "cannot listen on :80"})
	if got := r.Other.Cause.String(); got != "not ready: cannot listen on :80" {
		t.Errorf("the cause is %q", got)
	}
}

func TestAWorkerThatAReloadRestartsMustListenAgain(t *testing.T) {
	r := newRow(t, spec.Patch{"exec_mode": "cluster"})
	r.feed(Start{}, Spawned{Gen: 1, Cluster: true}, Listening{1}, Bound{1}, Reload{}, Drained{1})
	r.exit(Exit{})
	r.feed(Spawned{Gen: 2, Cluster: true})
	r.after(time.Minute, "SIGINT 2", Stopping)
	r.exit(Exit{})
	if got := r.StartOutcome(2, GoalSettled); got != EndedEarly {
		t.Errorf("the outcome is %v, want a failure", got)
	}
	r.comeUp() // the next is an ordinary respawn
}

func TestAGuardWindowForgivesAPeakButNotALastingExcess(t *testing.T) {
	for _, high := range []Event{leak(1), spin(1)} {
		r := onlineRow(t, guarded(spec.Patch{"guard_window": "5s"}))
		hold := func(seconds int, events ...Event) {
			for range seconds {
				for _, event := range events {
					r.on(event, "", Online)
				}
				r.pass(time.Second)
			}
		}
		hold(2, high)
		hold(1, MemorySampled{Gen: 1}, CPUSampled{Gen: 1})
		hold(5, high)
		r.on(high, "SIGINT 1, <trip>", Stopping)
	}
}

func TestADetailIsShortAndPrintable(t *testing.T) {
	for detail, want := range map[string]string{
		"bad\x1b[2J\r\nnews\xff!": "bad [2J news !",
		strings.Repeat("报", 30):   "…" + strings.Repeat("报", 26),
	} {
		if got := clip(detail); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
