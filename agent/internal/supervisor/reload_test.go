package supervisor

import (
	"errors"
	"strings"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/spec"
)

// startPair starts two instances of api, version 1, on a shared socket.
func (r *rig) startPair(settings ...string) {
	r.t.Helper()
	r.start("api", append(settings, "listen=8000", "instances=2", "args=v1")...)
	r.pass(time.Minute)
	r.happened("+api +api")
}

// reload begins a reload of api onto version 2.
func (r *rig) reload() (end func() error) {
	return r.begin(func() (api.Result, error) {
		return r.Restart(api.RestartRequest{Selection: targets("api"), Reload: true, Patch: spec.Patch{"args": "v2"}})
	})
}

// versions checks what the saved list says, and then what each live process runs.
func (r *rig) versions(saved, running string) {
	r.t.Helper()
	list, _, err := store.Load(r.Home.Dump())
	r.check(err)
	r.equal("the saved version", list.Apps[0].Spec.Args.String(), saved)
	var got []string
	for _, p := range r.host.spawned() {
		if _, gone := p.Exit(); !gone && p.plan.Spec.Name == "api" {
			got = append(got, p.plan.Spec.Args.String())
		}
	}
	r.equal("the running versions", strings.Join(got, " "), running)
}

func TestAReloadReplacesOneRowAtATimeAndSavesLast(t *testing.T) {
	run(t, func(r *rig) {
		r.startPair()
		end := r.reload()
		r.versions("v1", "v1 v1 v2")
		r.inTurn(time.Second, "+api")
		r.versions("v1", "v1 v2 v2")
		r.check(end())
		r.happened("-api +api -api")
		r.versions("v2", "v2 v2")
		r.lists("0 api g2 online", "1 api g2 online")
	})
}

func TestAFailedReloadLeavesTheAppAsItWas(t *testing.T) {
	for want, fail := range map[string]func(*rig){
		"exited with code 3 before":       func(r *rig) { r.process(0).end(policy.Exit{Code: 3}) },
		"not ready within reload_timeout": func(*rig) {},
		"no such user":                    nil,
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(r *rig) {
				r.startPair("wait_ready=true", "max_restarts=1")
				if fail == nil {
					r.host.refuse(errors.New(want))
				}
				end := r.reload()
				if fail != nil {
					fail(r)
				}
				r.refused(end(), api.KindFailed, want)
				r.versions("v1", "v1 v1")
				row := r.show("0")
				r.equal("status", row.Status, policy.Online)
				r.equal("restarts", row.Restarts+row.UnstableRestarts, 0)
			})
		})
	}
}

func TestARowThatLosesBothIncarnationsRecoversByTheSavedSpec(t *testing.T) {
	run(t, func(r *rig) {
		r.startPair("restart_delay=0")
		old, end := r.process(0), r.reload()
		old.end(policy.Exit{Code: 1})
		r.lists("0 api g2 online", "1 api g1 online")
		r.process(0).end(policy.Exit{Code: 1})
		r.refused(end(), api.KindFailed, "the reload failed")
		r.lists("0 api g3 online", "1 api g1 online")
		r.versions("v1", "v1 v1")
	})
}

func TestACommandThatInterruptsAReloadEndsItAndItsReplacement(t *testing.T) {
	for _, test := range []struct {
		name, running string
		command       func(*rig) (api.Result, error)
	}{
		{"stop", "", func(r *rig) (api.Result, error) { return r.Stop(targets("api")) }},
		{"stop of another row", "v1", func(r *rig) (api.Result, error) { return r.Stop(targets("1")) }},
		{"delete of its row", "v1", func(r *rig) (api.Result, error) { return r.Delete(targets("0")) }},
		{"shutdown", "", func(r *rig) (api.Result, error) { return r.Shutdown() }},
		{"scale", "v1 v1 v1", func(r *rig) (api.Result, error) { return r.Scale(api.ScaleRequest{Target: "api", Instances: 3}) }},
	} {
		t.Run(test.name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.startPair()
				end := r.reload()
				r.must(test.command(r))
				r.refused(end(), api.KindFailed, "stopped or changed by another command")
				r.pass(time.Minute)
				r.versions("v1", test.running)
			})
		})
	}
}

func TestASecondReloadIsRefusedAndTheFirstGoesOn(t *testing.T) {
	run(t, func(r *rig) {
		r.startPair()
		first := r.reload()
		r.refused(r.reload()(), api.KindFailed, "is being reloaded by another command")
		r.check(first())
		r.versions("v2", "v2 v2")
	})
}

func TestAReloadWaitsForTheAppsDependency(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(starting(r.app("api", "listen=8000", "depends_on=db"), r.app("db", "wait_ready=true"))))
		r.pass(time.Minute)
		r.happened("+db +api")
		end := r.begin(func() (api.Result, error) {
			return r.Restart(api.RestartRequest{Selection: targets("all"), Reload: true})
		})
		r.inTurn(listenTimeout, "-db +db")
		r.check(end())
		r.happened("+api -api")
		r.must(r.Stop(targets("db")))
		r.refused(r.reload()(), api.KindFailed, "waits for db, which does not run")
	})
}

func TestScaleRestartsNothingAndRemovesTheHighestInstances(t *testing.T) {
	run(t, func(r *rig) {
		r.startPair()
		r.must(r.Scale(api.ScaleRequest{Target: "api", Instances: 2, Relative: true}))
		r.must(r.Scale(api.ScaleRequest{Target: "api", Instances: 3}))
		r.lists("0 api g1 online", "1 api g1 online", "2 api g1 online")
		_, err := r.Scale(api.ScaleRequest{Target: "api", Instances: -3, Relative: true})
		r.refused(err, api.KindInvalid, "cannot have 0 instances")
		r.saved("0 api true", "1 api true", "2 api true")
	})
}

func TestTheLimitsOnTrialDoNotJudgeTheOldIncarnation(t *testing.T) {
	run(t, func(r *rig) {
		r.startPair("max_memory_restart=300M")
		old := r.process(0)
		end := r.begin(func() (api.Result, error) {
			return r.Restart(api.RestartRequest{Selection: targets("api"), Reload: true, Patch: spec.Patch{"max_memory_restart": "50M"}})
		})
		r.sample(old, sampler.Usage{MemoryBytes: 200 * mib}, sampler.Usage{})
		r.happened("+api")
		r.sample(old, sampler.Usage{MemoryBytes: 400 * mib}, sampler.Usage{})
		r.happened("-api")
		r.check(end())
	})
}
