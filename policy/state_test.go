package policy

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"
	"time"

	"threepm/policy/spec"
)

func throughJSON(state State) (back State, err error) {
	text, err := json.Marshal(state)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	return back, err
}

// update does to the row what an in-place update does.
func (r *row) update() {
	r.t.Helper()
	back, err := throughJSON(r.State)
	if err != nil || back != r.State {
		r.t.Fatalf("%+v came back as %+v, %v", r.State, back, err)
	}
	r.State = back
}

func TestAGuardsStopAndItsPendingRespawnCrossAnUpdate(t *testing.T) {
	r := onlineRow(t, guarded(spec.Patch{"restart_delay": "5s", "restart_policy": "never"}))
	r.feed(leak(1))
	r.pass(600 * ms)
	r.update()
	r.after(time.Second, "SIGKILL 1", Stopping)
	r.exit(Exit{Signal: syscall.SIGKILL})
	r.pass(2 * time.Second)
	r.update()
	r.after(3*time.Second, "spawn 2", Launching)
	r.counts(1, 1)
}

// An agent reads the states that earlier versions wrote, so no key may change.
func TestAStateOfTheFirstVersionIsRead(t *testing.T) {
	const text = `{"wanted":true,"gen":4,"then":"recover","respawn_at":9,"gave_up":true,
		"restarts":3,"unstable":2,"backoff":150000000,
		"current":{"gen":4,"phase":"signalled","spawned_at":5,"online_at":6,"deadline":8,
			"cause":{"reason":"cpu","uptime":1,"figure":99.5,"limit":80},"exited":true,"exit":{"signal":2}},
		"last_ending":{"gen":2,"cause":{"reason":"exit"},"exit":{"code":1,"unknown":true}},
		"last_failure":{"gen":3,"error":"no script"}}`
	want := State{
		Wanted: true, Gen: 4, Then: ThenRecover, RespawnAt: 9, GaveUp: true, Restarts: 3, Unstable: 2, Backoff: 150 * ms,
		Current: Incarnation{
			Gen: 4, Phase: Signalled, SpawnedAt: 5, OnlineAt: 6, Deadline: 8,
			Cause: Cause{Reason: ReasonCPU, Uptime: 1, Figure: 99.5, Limit: 80}, Exited: true, Exit: Exit{Signal: syscall.SIGINT},
		},
		LastEnding:  Ending{Gen: 2, Cause: Cause{Reason: ReasonExit}, Exit: Exit{Code: 1, Unknown: true}},
		LastFailure: SpawnFailed{Gen: 3, Error: "no script"},
	}
	var got State
	if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
		t.Errorf("got  %#v, %v\nwant %#v", got, err, want)
	}
}

func TestExitsAndCausesInWords(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"code 0":                Exit{},
		"code 137":              Exit{Code: 137},
		"signal 9 (SIGKILL)":    Exit{Signal: syscall.SIGKILL},
		"status unknown":        Exit{Unknown: true},
		"memory 900M > 300M":    Cause{Reason: ReasonMemory, Figure: 900 * mib, Limit: 300 * mib},
		"memory just over 300M": Cause{Reason: ReasonMemory, Figure: 300*mib + 1, Limit: 300 * mib},
		"cpu 99.5% > 80%":       Cause{Reason: ReasonCPU, Figure: 99.5, Limit: 80},
		"user":                  Cause{Reason: ReasonUser},
	} {
		if got := value.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
