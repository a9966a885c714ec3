package supervisor

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/policy"
)

const (
	killTimeout   = 1600 * time.Millisecond
	listenTimeout = 3 * time.Second
)

// chain describes web, which needs api, which needs db. Each takes listenTimeout
// to be ready and killTimeout to stop. Their ids follow neither order.
func (r *rig) chain() api.StartRequest {
	return starting(
		r.app("api", "depends_on=db", "wait_ready=true", "args=stubborn"),
		r.app("web", "depends_on=api", "wait_ready=true", "args=stubborn"),
		r.app("db", "wait_ready=true", "args=stubborn"),
	)
}

// inTurn checks that things happen one by one, so far apart.
func (r *rig) inTurn(gap time.Duration, history ...string) {
	r.t.Helper()
	for _, want := range history {
		r.pass(gap - time.Millisecond)
		r.happened(want)
		r.pass(time.Millisecond)
	}
}

func (r *rig) startChain() {
	r.t.Helper()
	r.must(r.Start(r.chain()))
	r.inTurn(listenTimeout, "+db", "+api", "+web")
}

func restarting(wait bool, names ...string) api.RestartRequest {
	return api.RestartRequest{Selection: targets(names...), Wait: wait}
}

func TestAnAppStartsOnceItsDependencyIsReady(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(r.chain()))
		r.lists("0 api g0 launching", "1 web g0 launching", "2 db g1 launching")
		r.equal("what web waits for", r.show("web").WaitingFor, []string{"api"})
		r.process(2).sayReady()
		r.lists("0 api g1 launching", "1 web g0 launching", "2 db g1 online")
		r.equal("what api waits for", r.show("api").WaitingFor, []string(nil))
	})
}

func TestAppsStopInReverseOrder(t *testing.T) {
	for name, command := range map[string]func(*rig) (api.Result, error){
		"stop":     func(r *rig) (api.Result, error) { return r.Stop(targets("all")) },
		"delete":   func(r *rig) (api.Result, error) { return r.Delete(targets("all")) },
		"shutdown": func(r *rig) (api.Result, error) { return r.Shutdown() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.startChain()
				end := r.begin(func() (api.Result, error) { return command(r) })
				r.inTurn(killTimeout, "-web", "-api", "-db")
				r.check(end())
				r.alive(0)
			})
		})
		t.Run(name+" while they wait", func(t *testing.T) {
			run(t, func(r *rig) {
				r.must(r.Start(r.chain()))
				r.check(r.begin(func() (api.Result, error) { return command(r) })())
				r.pass(time.Minute)
				r.happened("+db -db")
			})
		})
	}
}

func TestARestartOfAllGoesDownAndThenUp(t *testing.T) {
	for name, command := range map[string]func(*rig) (api.Result, error){
		"restart":     func(r *rig) (api.Result, error) { return r.Restart(restarting(true, "all")) },
		"start again": func(r *rig) (api.Result, error) { return r.Start(r.chain()) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.startChain()
				end := r.begin(func() (api.Result, error) { return command(r) })
				r.inTurn(killTimeout, "-web", "-api", "-db")
				r.inTurn(listenTimeout, "+db", "+api", "+web")
				r.check(end())
			})
		})
	}
}

func TestTheOrderHoldsAtBootAndAcrossAgents(t *testing.T) {
	run(t, func(r *rig) {
		r.startChain()
		r.must(r.Shutdown())
		r.happened("-web -api -db")
		r.bootID = "later"
		r.nextAgent(AtBoot)
		r.happened("+db")
		r.nextAgent(CarryingOn)
		r.inTurn(listenTimeout, "", "+api", "+web")
	})
}

func TestAStoppedDependencyHoldsUpAStartButNoRecovery(t *testing.T) {
	run(t, func(r *rig) {
		r.startChain()
		r.must(r.Stop(targets("db")))
		r.process(0).end(policy.Exit{Code: 1})
		r.happened("-db +api")
		_, err := r.Restart(restarting(true, "api"))
		r.refused(err, api.KindFailed, "api: waits for db, which does not run")
		r.happened("-api")
		r.must(r.Restart(restarting(true, "api", "db")))
		r.happened("+db +api")
	})
}

func TestDeletingADependencyEndsTheWaitForIt(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(starting(r.app("db", "wait_ready=true", "instances=2"), r.app("api", "depends_on=db"))))
		r.must(r.Delete(targets("1")))
		r.lists("0 db g1 launching", "2 api g0 launching")
		r.must(r.Stop(targets("db")))
		r.must(r.Delete(targets("db")))
		r.lists("2 api g1 online")
	})
}

func TestARowThatIsRemovedWhileItIsNeededStillEnds(t *testing.T) {
	for _, target := range []string{"1", "db"} {
		run(t, func(r *rig) {
			r.must(r.Start(starting(r.app("db", "instances=2"), r.app("api", "depends_on=db", "args=stubborn"))))
			stopped := r.begin(func() (api.Result, error) { return r.Stop(targets("api")) })
			deleted := r.begin(func() (api.Result, error) { return r.Delete(targets(target)) })
			if target == "db" {
				r.start("other") // which links the list anew
			}
			r.check(stopped())
			r.check(deleted())
		})
	}
}

func TestAJobIsReadyOnceItHasSucceeded(t *testing.T) {
	run(t, func(r *rig) {
		request := starting(
			r.app("db"),
			r.app("migrate", "depends_on=db", "wait_ready=true", "listen_timeout=1h", "restart_policy=on-failure"),
			r.app("api", "depends_on=migrate", "args=stubborn"),
		)
		r.must(r.Start(request))
		end := r.begin(func() (api.Result, error) { return r.Restart(restarting(true, "api")) })
		r.happened("+db +migrate")
		r.process(1).end(policy.Exit{})
		r.check(end())
		r.happened("+api")

		end = r.begin(r.Shutdown)
		r.inTurn(killTimeout, "-api", "-db")
		r.check(end())
		r.bootID = "later"
		r.nextAgent(AtBoot)
		r.lists("0 db g1 online", "1 migrate g0 stopped", "2 api g1 online")
	})
}

func TestADependencyThatCannotBeMetIsRefusedWithItsPath(t *testing.T) {
	run(t, func(r *rig) {
		r.startChain()
		for want, app := range map[string]api.App{
			"cycle: api -> db -> web -> api": r.app("db", "depends_on=web"),
			"cycle: self -> self":            r.app("self", "depends_on=self"),
			"unknown app: job -> queue":      r.app("job", "depends_on=queue"),
		} {
			_, err := r.Start(starting(app))
			r.refused(err, api.KindInvalid, want)
		}
		r.happened("")
		r.saved("0 api true", "1 web true", "2 db true")
	})
}

// meddle draws a command, or something that befalls an app.
func (r *rig) meddle(random *rand.Rand, request api.StartRequest) func() (api.Result, error) {
	target := []string{"all", "db", "api", "web", "0", "1", "2"}[random.IntN(7)]
	wait, count := random.IntN(2) == 0, 1+random.IntN(3)
	request.Wait, request.Apps = wait, append([]api.App(nil), request.Apps...)
	switch random.IntN(9) {
	case 0:
		return func() (api.Result, error) { return r.Stop(targets(target)) }
	case 1:
		return func() (api.Result, error) { return r.Restart(restarting(wait, target)) }
	case 2:
		return func() (api.Result, error) { return r.Delete(targets(target)) }
	case 3:
		return func() (api.Result, error) { return r.Start(request) }
	case 4:
		return func() (api.Result, error) { return r.Scale(api.ScaleRequest{Target: target, Instances: count}) }
	case 5, 6:
		return func() (api.Result, error) {
			return r.Restart(api.RestartRequest{Selection: targets(target), Reload: true})
		}
	case 7:
		all := r.host.spawned()
		all[max(0, len(all)-count)].end(policy.Exit{Code: count - 1})
	}
	return r.Save
}

func TestAnyMixOfCommandsReturnsAndLeavesNothingBehind(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			run(t, func(r *rig) {
				random, request := rand.New(rand.NewPCG(seed, 0)), r.chain()
				request.Apps[0] = r.app("api", "depends_on=db", "wait_ready=false", "args=stubborn", "listen=8000", "instances=2")
				r.must(r.Start(request))
				var ends []func() error
				for range 20 {
					r.pass([]time.Duration{0, 500 * time.Millisecond, 2 * time.Second, 10 * time.Second}[random.IntN(4)])
					ends = append(ends, r.begin(r.meddle(random, request)))
				}
				for _, end := range ends {
					_ = end() // it may be refused or interrupted, but must return
				}
				r.pass(time.Minute)
				rows, err := r.Summaries(nil)
				r.check(err)
				online := 0
				for _, row := range rows {
					if row.Status == policy.Online {
						online++
					} else if row.Status != policy.Stopped && len(row.WaitingFor) == 0 {
						t.Errorf("%s is stuck %s", row.Name, row.Status)
					}
				}
				r.alive(online)
				r.check(r.begin(r.Shutdown)())
				r.alive(0)
			})
		})
	}
}

func TestADeletedDependencyBlocksNoCommand(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(starting(r.app("db"), r.app("api", "depends_on=db"))))
		r.must(r.Delete(targets("db")))
		r.must(r.Scale(api.ScaleRequest{Target: "api", Instances: 2}))
		r.lists("1 api g1 online", "2 api g1 online")
		_, err := r.Start(starting(r.app("api", "depends_on=cache")))
		r.refused(err, api.KindInvalid, "api -> cache")
	})
}
