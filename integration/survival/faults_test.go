package survival

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/integration/internal/harness"
	"threepm/policy"
	"threepm/policy/spec"
)

var (
	seed     = flag.Uint64("seed", 1, "the fault run's seed")
	duration = flag.Duration("duration", 15*time.Second, "the time over which the fault run spreads its faults")
)

const (
	// A run has fullCount kills and as many updates, or else as many as fit at shortestGap.
	fullCount   = 200
	shortestGap = 300 * time.Millisecond
)

// A role is what may befall an app in the fault run, besides the agent's faults.
type role string

const (
	quiet     role = "quiet"
	crashing  role = "crash"
	growing   role = "grow"
	commanded role = "commanded"
)

// A subject is an app of the fault run, as the last acknowledged command left it.
type subject struct {
	spec.Spec
	role           role
	listed, wanted bool
	commands       int // each may have ended an incarnation
}

type faultRun struct {
	*rig
	subjects []*subject
	// outages is odd from just before a kill until an agent answers again.
	outages                   atomic.Int64
	acknowledged, interrupted atomic.Int64
}

func TestFaultRun(t *testing.T) {
	f := &faultRun{rig: newRig(t)}
	f.cast(harness.BuildProgram(t, "./testdata/witness"))
	count := min(fullCount, int(*duration/shortestGap))
	began := time.Now()
	var actors sync.WaitGroup
	for i, actor := range []struct {
		times int
		act   func(*rand.Rand) error
	}{
		{count / 2, f.killTwice},
		{count, f.update},
		{2 * count, f.order(crashing)},
		{count, f.order(growing)},
		{2 * count, f.command(f.playing(commanded)[:5])},
		{2 * count, f.command(f.playing(commanded)[5:])},
	} {
		actors.Go(func() {
			if err := atRandom(rand.New(rand.NewPCG(*seed, uint64(i))), actor.times, actor.act); err != nil {
				t.Errorf("seed %d: %v", *seed, err)
			}
		})
	}
	actors.Wait()
	took := time.Since(began).Round(time.Second)
	total := f.audit()
	t.Logf("seed %d, %s: %d kills, %d updates, %d crashes, %d guard trips, %d requests acknowledged and %d cut short by a kill, %d lines (%d repeated)",
		*seed, took, count/2*2, count, total.crashes, total.trips, f.acknowledged.Load(), f.interrupted.Load(), total.lines, total.repeated)
	if total.crashes == 0 || total.trips == 0 {
		t.Error("the run had no crash or no guard trip")
	}
}

// cast starts the 50 apps. The last ten have decorated logs.
func (f *faultRun) cast(witness string) {
	var all []spec.Spec
	for i, role := range slices.Repeat([]role{quiet, crashing, quiet, growing, commanded}, 10) {
		name := fmt.Sprint(role, "-", i)
		s := f.settings(name, witness, name)
		s.MaxMemoryRestart, s.MaxRestarts, s.KillTimeout = 24<<20, 1e6, spec.Duration(time.Minute)
		s.RestartDelay, s.Time = new(spec.Duration(time.Duration(i%3)*50*time.Millisecond)), i >= 40
		f.subjects, all = append(f.subjects, &subject{Spec: s, role: role, listed: true, wanted: true}), append(all, s)
	}
	f.must(f.start(all...))
	f.awaitStatus(policy.Online)
}

func (f *faultRun) playing(role role) []*subject {
	return slices.DeleteFunc(slices.Clone(f.subjects), func(s *subject) bool { return s.role != role })
}

// atRandom acts at that many random moments of the run.
func atRandom(random *rand.Rand, times int, act func(*rand.Rand) error) error {
	began, moments := time.Now(), make([]time.Duration, times)
	for i := range moments {
		moments[i] = time.Duration(random.Int64N(int64(*duration)))
	}
	slices.Sort(moments)
	for _, moment := range moments {
		time.Sleep(moment - time.Since(began))
		if err := act(random); err != nil {
			return err
		}
	}
	return nil
}

// killTwice kills an agent at work, and then the next as it adopts or soon after.
func (f *faultRun) killTwice(random *rand.Rand) error {
	f.outages.Add(1)
	defer f.outages.Add(1)
	first := f.killAgent()
	time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
	second := f.killAgent()
	_, err := f.Ping(f.t.Context())
	return errors.Join(first, second, err)
}

// insist repeats a request for as long as kills cut it short. Nothing else may.
func (f *faultRun) insist(request func(again bool) error) error {
	for again := false; ; again = true {
		before := f.outages.Load()
		err := request(again)
		if !errors.Is(err, client.ErrInterrupted) || before%2 == 0 && f.outages.Load() == before {
			f.acknowledged.Add(1)
			return err
		}
		f.interrupted.Add(1)
	}
}

func (f *faultRun) update(*rand.Rand) error {
	return f.insist(func(bool) error {
		_, err := f.Update(f.t.Context(), api.UpdateRequest{})
		return err
	})
}

// order has an app do what its role is named for.
func (f *faultRun) order(role role) func(*rand.Rand) error {
	subjects := f.playing(role)
	return func(random *rand.Rand) error {
		return os.WriteFile(f.orderFile(subjects[random.IntN(len(subjects))]), nil, 0o600)
	}
}

func (f *faultRun) orderFile(s *subject) string { return f.path(s.Name + "." + string(s.role)) }

// command changes one of the apps, which nobody else does, and finds that saved.
func (f *faultRun) command(subjects []*subject) func(*rand.Rand) error {
	return func(random *rand.Rand) error {
		s, choice := subjects[random.IntN(len(subjects))], random.IntN(4)
		if !s.listed {
			choice = 0
		}
		s.listed, s.wanted = choice < 3, choice < 2
		err := f.insist(func(again bool) (err error) {
			s.commands++
			switch choice {
			case 0:
				s.MaxRestarts++
				err = f.start(s.Spec)
			case 1:
				_, err = f.Restart(f.t.Context(), api.RestartRequest{Selection: api.Selection{Targets: []string{s.Name}}})
			case 2:
				_, err = f.Stop(f.t.Context(), s.Name)
			case 3:
				if _, err = f.Delete(f.t.Context(), s.Name); again && isKind(err, api.KindNotFound) {
					return f.awaitEnd(s) // the first try took it off the list
				}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("command %d on %s: %w", choice, s.Name, err)
		}
		return f.checkSaved(s)
	}
}

func isKind(err error, kind api.ErrorKind) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && failure.Kind == kind
}
