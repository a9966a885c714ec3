package policy

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"threepm/policy/spec"
)

const (
	epoch = Time(time.Hour)
	ms    = time.Millisecond
	mib   = 1 << 20
)

// A row is a state and a clock, for tests that read as transcripts.
type row struct {
	State
	t    *testing.T
	spec spec.Spec
	now  Time
}

func newRow(t *testing.T, settings spec.Patch) *row {
	t.Helper()
	s, err := spec.Default().With(settings)
	if err != nil {
		t.Fatal(err)
	}
	return &row{t: t, spec: s, now: epoch}
}

// onlineRow returns a row whose first incarnation has just gone online.
func onlineRow(t *testing.T, settings spec.Patch) *row {
	t.Helper()
	r := newRow(t, settings)
	r.feed(Start{})
	r.comeUp()
	return r
}

// feed steps the row, and returns the effects in words.
func (r *row) feed(events ...Event) string {
	var words []string
	for _, event := range events {
		var effects []Effect
		r.State, effects = Step(&r.spec, r.State, event, r.now)
		for _, effect := range effects {
			words = append(words, inWords(effect))
		}
	}
	return strings.Join(words, ", ")
}

func inWords(effect Effect) string {
	switch effect := effect.(type) {
	case Spawn:
		return fmt.Sprint("spawn ", effect.Gen)
	case Signal:
		return fmt.Sprint(spec.Signal(effect.Signal), " ", effect.Gen)
	case Tell:
		return fmt.Sprint(effect.Word, " ", effect.Gen)
	case Announce:
		return "<" + string(effect.Milestone) + ">"
	default:
		return fmt.Sprintf("%#v", effect)
	}
}

// on is a line of a transcript: an event, its effects, and the status after it.
func (r *row) on(event Event, effects string, status Status) {
	r.t.Helper()
	if got := r.feed(event); got != effects || r.Status() != status {
		r.t.Fatalf("%#v at %s: got %q and %s, want %q and %s", event, r.now.Sub(epoch), got, r.Status(), effects, status)
	}
}

// after is a line of a transcript in which the next deadline is exactly d away.
func (r *row) after(d time.Duration, effects string, status Status) {
	r.t.Helper()
	if r.Deadline() != r.now.Add(d) {
		r.t.Fatalf("the deadline is in %s, want %s", r.Deadline().Sub(r.now), d)
	}
	r.now = r.Deadline() - 1
	r.ignores(Tick{})
	r.now++
	r.on(Tick{}, effects, status)
}

func (r *row) ignores(event Event) {
	r.t.Helper()
	before := r.State
	if effects := r.feed(event); effects != "" || r.State != before {
		r.t.Fatalf("%#v was not ignored: effects %q\nbefore %+v\nafter  %+v", event, effects, before, r.State)
	}
}

func (r *row) counts(restarts, unstable int) {
	r.t.Helper()
	if r.Restarts != restarts || r.Unstable != unstable {
		r.t.Fatalf("%d restarts and %d unstable, want %d and %d", r.Restarts, r.Unstable, restarts, unstable)
	}
}

func (r *row) is(status Status) {
	r.t.Helper()
	if r.Status() != status {
		r.t.Fatalf("the row is %s, want %s", r.Status(), status)
	}
}

// pass lets time go by, with a tick at each deadline on the way.
func (r *row) pass(d time.Duration) {
	end := r.now.Add(d)
	for r.Deadline() != 0 && r.Deadline() <= end {
		r.now = r.Deadline()
		r.feed(Tick{})
	}
	r.now = end
}

// comeUp takes a row that is launching or waiting online, and returns the wait.
func (r *row) comeUp() (waited time.Duration) {
	r.t.Helper()
	if r.RespawnAt != 0 {
		waited = r.RespawnAt.Sub(r.now)
		r.pass(waited)
	}
	r.feed(Spawned{Gen: r.Gen}, Ready{r.Gen})
	r.is(Online)
	return waited
}

func (r *row) exit(exit Exit) { r.feed(Exited{Gen: r.Gen, Exit: exit}, Vacated{r.Gen}) }

func (r *row) crash() { r.exit(Exit{Code: 1}) }

// leak is a sample above any memory limit in these tests.
func leak(gen uint64) MemorySampled {
	return MemorySampled{Gen: gen, Tree: 900 * mib, Leader: 900 * mib, Period: time.Second}
}

// spin is a sample above any CPU limit in these tests.
func spin(gen uint64) CPUSampled {
	return CPUSampled{Gen: gen, Tree: 900, Leader: 900, Period: time.Second}
}

// guarded returns the settings with both guards on.
func guarded(settings spec.Patch) spec.Patch {
	all := spec.Patch{"max_memory_restart": "300M", "max_cpu_percent": "80"}
	maps.Copy(all, settings)
	return all
}

// checkTwice is a health check whose second failure trips.
func checkTwice() map[string]any {
	return map[string]any{"exec": "true", "interval": "1s", "timeout": "1s", "failures": "2"}
}
