package supervisor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/policy"
	"threepm/policy/spec"
)

func TestTargets(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "instances=2", "namespace=web")
		r.start("admin", "namespace=web")
		r.start("mail", "namespace=api")
		for _, test := range []struct {
			targets []string
			ids     []int
		}{
			{[]string{"all"}, []int{0, 1, 2, 3}},
			{[]string{"api"}, []int{0, 1}}, // a name comes before a namespace
			{[]string{"1"}, []int{1}},
			{[]string{"web"}, []int{0, 1, 2}},
			{[]string{"/^.[ad]/"}, []int{2, 3}},
			{[]string{filepath.Join(r.dir, "mail")}, []int{3}},
			{[]string{"mail", "api", "0", "api"}, []int{0, 1, 3}},
		} {
			var ids []int
			for _, row := range r.must(r.Reset(targets(test.targets...))).Rows {
				ids = append(ids, row.ID)
			}
			r.equal(test.targets[0], ids, test.ids)
		}
		for target, kind := range map[string]api.ErrorKind{"ap": api.KindNotFound, "9": api.KindNotFound, "/z/": api.KindNotFound, "/(/": api.KindInvalid} {
			_, err := r.Stop(targets("api", target))
			r.refused(err, kind, target)
		}
		_, err := r.Delete(targets())
		r.refused(err, api.KindInvalid, "no target")
		r.alive(4)
	})
}

func TestEveryChangeIsSavedBeforeItsCommandReturns(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		r.saved("0 api true")
		r.must(r.Stop(targets("api")))
		r.saved("0 api false")
		r.alive(0)
		r.must(r.Restart(api.RestartRequest{Selection: targets("api")}))
		r.saved("0 api true")
		r.alive(1)
		r.must(r.Delete(targets("api")))
		r.saved()
		r.alive(0)
	})
}

func TestStartUnderAnExistingNameReplacesTheSpecAndSaysWhatChanged(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "max_cpu_percent=80")
		result := r.start("api", "max_cpu_percent=60")
		r.equal("changes", result.Changes, []api.Change{{App: "api", Key: "max_cpu_percent", From: "80", To: "60"}})
		r.lists("0 api g2 online")
		r.equal("the new limit", r.process(0).plan.Spec.MaxCPUPercent, spec.Percent(60))
		r.alive(1)
	})
}

func TestADerivedNameReplacesNoOtherProject(t *testing.T) {
	run(t, func(r *rig) {
		r.start("shop/index.js")
		_, err := r.Start(starting(r.app("blog/index.js")))
		r.refused(err, api.KindInvalid, "--name")
		r.lists("0 index g1 online")
		r.start("blog/index.js", "name=index")
		r.lists("0 index g2 online")
	})
}

func TestForceTakesTheNextFreeName(t *testing.T) {
	run(t, func(r *rig) {
		for range 3 {
			r.must(r.Start(api.StartRequest{Apps: []api.App{r.app("api")}, Force: true}))
		}
		r.lists("0 api g1 online", "1 api-2 g1 online", "2 api-3 g1 online")
	})
}

func TestOneInvalidAppChangesNothing(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		missing := r.app("gone.js")
		r.check(os.Remove(filepath.Join(r.dir, "gone.js")))
		for _, test := range []struct {
			app  api.App
			kind api.ErrorKind
			text string
		}{
			{missing, api.KindInvalid, "gone.js"},
			{r.app("all"), api.KindInvalid, "choose another name"},
			{r.app("new"), api.KindInvalid, "two apps have this name"},
			{r.app("many", "instances=10000"), api.KindTooLarge, "10002 rows"},
		} {
			_, err := r.Start(starting(r.app("api"), r.app("new"), test.app))
			r.refused(err, test.kind, test.text)
			r.lists("0 api g1 online")
			r.saved("0 api true")
		}
	})
}

func TestScaling(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "instances=max")
		r.alive(4)
		r.start("api", "instances=-2")
		r.lists("0 api g2 online", "1 api g2 online")
		r.saved("0 api true", "1 api true")
		r.alive(2)
		r.must(r.Restart(api.RestartRequest{Selection: targets("1"), Patch: spec.Patch{"instances": "3"}}))
		r.lists("0 api g3 online", "1 api g3 online", "4 api g1 online") // a changed spec restarts every row
		r.equal("the new row's instance", r.process(4).plan.Instance, 2)
	})
}

func TestRestartChangesOnlyWhatItIsGiven(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(api.StartRequest{Apps: []api.App{r.app("api", "max_cpu_percent=80"), r.app("mail")}, Shell: spec.Env{"A": "1", "B": "1"}}))
		r.must(r.Restart(api.RestartRequest{Selection: targets("api"), Patch: spec.Patch{"name": "web"}, Shell: spec.Env{"B": "2"}}))
		r.must(r.Restart(api.RestartRequest{Selection: targets("all")}))
		r.equal("the merged shell", r.process(0).plan.Shell, spec.Env{"A": "1", "B": "2"})
		r.equal("the other app's shell", r.process(1).plan.Shell, spec.Env{"A": "1", "B": "1"})
		r.equal("the limit", r.process(0).plan.Spec.MaxCPUPercent, spec.Percent(80))
		for text, patch := range map[string]spec.Patch{"another app is named": {"name": "mail"}, "max_cpu_percent": {"max_cpu_percent": "-1"}} {
			_, err := r.Restart(api.RestartRequest{Selection: targets("web"), Patch: patch})
			r.refused(err, api.KindInvalid, text)
		}
		r.lists("0 web g3 online", "1 mail g2 online")
	})
}

func TestIDsAreNotReusedUntilTheListIsEmpty(t *testing.T) {
	run(t, func(r *rig) {
		r.start("a")
		r.start("b")
		r.must(r.Delete(targets("b")))
		r.nextAgent(CarryingOn)
		r.start("c")
		r.lists("0 a g1 online", "2 c g1 online")
		r.must(r.Delete(targets("all")))
		r.start("d")
		r.lists("0 d g1 online")
	})
}

func TestDeleteWaitsForTheEndAndAnAppGoesWithItsLastRow(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "instances=2", "args=stubborn")
		r.must(r.Delete(targets("0")))
		r.alive(1)
		r.saved("1 api true")
		r.must(r.Delete(targets("1")))
		r.pass(time.Hour)
		r.alive(0)
		_, err := r.Apps([]string{"api"})
		r.refused(err, api.KindNotFound, "api")
	})
}

func TestAStartThatCannotBeSavedChangesNothing(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		mend := r.breakSaves()
		_, err := r.Start(starting(r.app("api", "max_restarts=3"), r.app("mail")))
		r.refused(err, api.KindUnsaved, "nothing was changed")
		r.lists("0 api g1 online")
		r.equal("max_restarts", r.show("api").Spec.MaxRestarts, 16)
		mend()
		r.start("other")
		r.saved("0 api true", "1 other true")
	})
}

func TestAStopThatCannotBeSavedHoldsAndIsSavedLater(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		mend := r.breakSaves()
		_, err := r.Stop(targets("api"))
		r.refused(err, api.KindUnsaved, "the change holds")
		r.lists("0 api g1 stopped")
		mend()
		r.pass(saveRetry)
		r.saved("0 api false")
	})
}

func TestWaitReturnsAtMinUptimeOrWithTheExitAndLastLines(t *testing.T) {
	run(t, func(r *rig) {
		request, began := api.StartRequest{Apps: []api.App{r.app("api", "min_uptime=5s")}, Wait: true}, time.Now()
		r.must(r.Start(request))
		r.equal("the wait", time.Since(began), 5*time.Second)

		time.AfterFunc(time.Second, func() { r.process(0).end(policy.Exit{Code: 3}) })
		result, err := r.Start(request)
		r.refused(err, api.KindFailed, "exited with code 3")
		r.equal("stderr", result.Failures[0].Stderr, []string{"last words"})
	})
}

func TestShutdownStopsEverythingButLeavesItWanted(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api", "args=stubborn")
		r.must(r.Shutdown())
		r.alive(0)
		r.saved("0 api true")
		_, err := r.Start(starting(r.app("mail")))
		r.refused(err, api.KindUnavailable, "shutting down")
		_, err = r.Restart(api.RestartRequest{Selection: targets("api")})
		r.refused(err, api.KindUnavailable, "shutting down")
	})
}

func TestResurrectRestoresTheSnapshotsMissingApps(t *testing.T) {
	run(t, func(r *rig) {
		r.must(r.Start(starting(r.app("api"), r.app("mail"), r.app("idle"))))
		r.must(r.Stop(targets("idle")))
		r.must(r.Save())
		r.must(r.Delete(targets("mail", "idle")))
		r.must(r.Resurrect())
		r.lists("0 api g1 online", "3 mail g1 online", "4 idle g0 stopped")
		r.saved("0 api true", "3 mail true", "4 idle false")
	})
}
