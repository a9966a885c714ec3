package supervisor

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"threepm/agent/internal/ledger"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/spawn"
	"threepm/policy"
)

// populate leaves a row in each state that an agent can find, and crashes.
func (r *rig) populate() {
	r.must(r.Start(starting(
		r.app("alive"), r.app("died"), r.app("stopped"), r.app("errored", "max_restarts=0"), r.app("waiting", "restart_delay=60s"),
	)))
	r.must(r.Stop(targets("stopped")))
	r.process(3).end(policy.Exit{Code: 1})
	r.process(4).end(policy.Exit{Code: 1})
	r.crash()
	r.process(1).end(policy.Exit{Code: 1})
}

func TestWhatEachOccasionStarts(t *testing.T) {
	for _, test := range []struct {
		name     string
		occasion Occasion
		bootID   string
		want     []string
	}{
		{"after a reboot", AtBoot, "later", []string{
			"0 alive g1 online", "1 died g1 online", "2 stopped g0 stopped", "3 errored g1 online", "4 waiting g1 online",
		}},
		{"on demand after a reboot", OnDemand, "later", []string{
			"0 alive g0 stopped", "1 died g0 stopped", "2 stopped g0 stopped", "3 errored g0 stopped", "4 waiting g0 stopped",
		}},
		{"by systemctl", AtBoot, "boot", []string{
			"0 alive g1 online", "1 died g2 online", "2 stopped g1 stopped", "3 errored g2 online", "4 waiting g1 waiting restart",
		}},
		{"on demand", OnDemand, "boot", []string{
			"0 alive g1 online", "1 died g1 stopped", "2 stopped g1 stopped", "3 errored g1 stopped", "4 waiting g1 stopped",
		}},
		{"carrying on", CarryingOn, "boot", []string{
			"0 alive g1 online", "1 died g2 online", "2 stopped g1 stopped", "3 errored g1 errored", "4 waiting g1 waiting restart",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.populate()
				if test.bootID != r.bootID {
					r.process(0).end(policy.Exit{})
					r.bootID = test.bootID
				}
				r.nextAgent(test.occasion)
				r.lists(test.want...)
				r.alive(strings.Count(strings.Join(test.want, "\n"), "online"))
				r.saved("0 alive true", "1 died true", "2 stopped false", "3 errored true", "4 waiting true")
				r.must(r.Resurrect())
				r.pass(time.Minute)
				r.alive(4)
			})
		})
	}
}

func TestAnAdoptedAppIsGuardedAndItsTripCrossesToTheNextAgent(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "max_memory_restart=50M", "args=stubborn", "restart_delay=5s")
		r.nextAgent(CarryingOn)
		r.sample(r.process(0), sampler.Usage{MemoryBytes: 280 * mib}, sampler.Usage{})
		r.pass(time.Second)
		r.nextAgent(CarryingOn)
		r.lists("0 api g1 stopping")
		r.pass(600 * time.Millisecond)
		r.nextAgent(CarryingOn)
		r.lists("0 api g1 waiting restart")
		r.pass(5 * time.Second)
		r.lists("0 api g2 online")
		r.alive(1)
	})
}

func TestASpawnThatWasCutShortIsRepeatedUnlessAJobMightRunTwice(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(starting(r.app("api"), r.app("job", "restart_policy=never"))))
		r.must(r.Shutdown())
		r.crash()
		for id := range 2 {
			r.Ledger.Put(ledger.Entry{
				ID:        id,
				State:     policy.State{Wanted: true, Gen: 2, Current: policy.Incarnation{Gen: 2, Phase: policy.Spawning}},
				Processes: []spawn.Record{{Lineage: r.Lineage, Gen: 2}},
			})
		}
		r.check(r.Ledger.Flush())
		r.nextAgent(CarryingOn)
		r.lists("0 api g2 online", "1 job g2 stopped")
		r.alive(1)
	})
}

func TestADamagedListStopsNoAppAndIsReportedOnce(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		r.crash()
		r.check(os.WriteFile(r.Home.Dump(), []byte(`{"version":1,"ap`), 0o600))
		r.nextAgent(CarryingOn)
		r.alive(1)
		if notices := r.start("mail").Notices; len(notices) != 1 || !strings.Contains(notices[0], "dump.json.damaged-") {
			r.t.Errorf("got notices %q, want one that names the copy", notices)
		}
		r.equal("later notices", len(r.start("mail").Notices), 0)
	})
}

func TestSupervisionCarriesOnAfterAFailedHandOver(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		p, failure := r.process(0), errors.New("exec failed")
		err := r.Freeze(func() error {
			p.end(policy.Exit{Code: 1})
			return failure
		})
		if !errors.Is(err, failure) {
			r.t.Errorf("got %v, want the hand-over's error", err)
		}
		r.lists("0 api g2 online")
	})
}
