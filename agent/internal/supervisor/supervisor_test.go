package supervisor

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/sampler"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

const mib = 1 << 20

func (r *rig) sample(p *process, tree, leader sampler.Usage) {
	r.Sampled([]sampler.Sample{{Marker: p.plan.Marker, Tree: tree, Leader: leader}})
}

func TestACPUSampleAboveTheLimitTriggersARestart(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "max_cpu_percent=80", "args=stubborn")
		first := r.process(0)
		r.sample(first, sampler.Usage{CPUPercent: 80}, sampler.Usage{})
		r.lists("0 api g1 online")
		r.sample(first, sampler.Usage{CPUPercent: 81}, sampler.Usage{})
		r.equal("signals at the trip", first.received(), []syscall.Signal{syscall.SIGINT})
		r.pass(1599 * time.Millisecond)
		r.lists("0 api g1 stopping")
		r.pass(time.Millisecond)
		r.lists("0 api g2 online")
		r.equal("last exit", r.show("api").LastExit, &api.Exit{Signal: new(9), Reason: policy.ReasonCPU})
		r.equal("restarts", r.show("api").Restarts, 1)
	})
}

func TestGuardsJudgeTheTreeSumUnlessTheScopeIsTheLeader(t *testing.T) {
	small, large := sampler.Usage{CPUPercent: 1, MemoryBytes: 2 * mib}, sampler.Usage{CPUPercent: 100, MemoryBytes: 280 * mib}
	for _, limit := range []string{"max_memory_restart=50M", "max_cpu_percent=50"} {
		for _, test := range []struct {
			name, scope       string
			leaderOnly, trips bool
		}{
			{"tree", "tree", false, true},
			{"leader", "leader", false, false},
			{"process trees off", "tree", true, false},
		} {
			t.Run(limit+"/"+test.name, func(t *testing.T) {
				run(t, func(r *rig) {
					r.start("api", limit, "limit_scope="+test.scope)
					r.sample(r.process(0), large, small)
					r.equal("a child trips it", r.show("api").Gen == 2, test.trips)
					if !test.trips {
						r.equal("the tree is still measured", r.show("api").MemoryBytes, large.MemoryBytes)
						r.sample(r.process(0), large, large)
					}
					r.lists("0 api g2 online")
				}, func(c *Config) { c.LeaderOnly = test.leaderOnly })
			})
		}
	}
}

func TestASampleOfAnotherIncarnationIsDropped(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "max_memory_restart=50M")
		r.start("api", "max_memory_restart=50M")
		for _, marker := range []procfs.Marker{
			{Lineage: r.Lineage, Gen: 1}, {Lineage: "another", Gen: 2}, {Lineage: r.Lineage, ID: 7, Gen: 2},
		} {
			r.Sampled([]sampler.Sample{{Marker: marker, Tree: sampler.Usage{MemoryBytes: 280 * mib}}})
		}
		r.lists("0 api g2 online")
		r.equal("memory", r.show("api").MemoryBytes, int64(0))
	})
}

func TestASlowSamplerWidensTheSettleMargin(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "max_memory_restart=50M")
		r.pass(15 * time.Second)
		r.sample(r.process(0), sampler.Usage{MemoryBytes: 280 * mib}, sampler.Usage{})
		r.equal("unstable restarts", r.show("api").UnstableRestarts, 1)
	}, func(c *Config) { c.SamplePeriod = 5 * time.Second })
}

func TestALimitThatIsLiftedEndsItsWindow(t *testing.T) {
	run(t, func(r *rig) {
		limit := func(percent string) {
			r.must(r.Limit(api.LimitRequest{Selection: targets("api"), Patch: spec.Patch{"max_cpu_percent": percent}}))
			r.sample(r.process(0), sampler.Usage{CPUPercent: 90}, sampler.Usage{})
		}
		r.start("api", "guard_window=30s")
		limit("50")
		limit("none")
		r.pass(time.Hour)
		limit("50")
		r.lists("0 api g1 online")
	})
}

func TestADeleteDuringAGuardsStopWinsOverItsRespawn(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "max_memory_restart=50M", "args=stubborn")
		r.sample(r.process(0), sampler.Usage{MemoryBytes: 280 * mib}, sampler.Usage{})
		r.lists("0 api g1 stopping")
		r.must(r.Delete(targets("api")))
		r.pass(time.Hour)
		r.happened("+api -api")
		r.alive(0)
		r.saved()
	})
}

func TestAFailedSpawnFailsTheStartAndEndsErroredWithItsReason(t *testing.T) {
	run(t, func(r *rig) {
		r.host.refuse(errors.New("cannot open api-out.log"))
		_, err := r.Start(starting(r.app("api")))
		r.refused(err, api.KindFailed, "api: cannot open api-out.log")
		r.pass(time.Hour)
		r.lists("0 api g16 errored")
		r.equal("last error", r.show("api").LastError, new("cannot open api-out.log"))
		r.saved("0 api true")
	})
}

func TestAnExitThatLetsARowRestIsSaved(t *testing.T) {
	run(t, func(r *rig) {
		r.start("job", "restart_policy=on-failure")
		r.process(0).end(policy.Exit{})
		r.lists("0 job g1 stopped")
		r.equal("last exit", r.show("job").LastExit, &api.Exit{Code: new(0), Reason: policy.ReasonExit})
		r.saved("0 job false")
	})
}

func TestStalledSpawnsHoldUpNoCommandAndThoseCalledOffNeverRun(t *testing.T) {
	run(t, func(r *rig) {
		release, request, started := r.host.stall(), starting(r.app("api", "instances=20")), make(chan error)
		go func() {
			_, err := r.Start(request)
			started <- err
		}()
		r.equal("status", r.show("api").Status, policy.Launching)
		time.AfterFunc(time.Second, release)
		r.must(r.Stop(targets("api")))
		r.refused(<-started, api.KindFailed, "stopped or changed by another command")
		r.equal("spawns", len(r.host.spawned()), maxSpawns)
		r.alive(0)
	})
}
