package supervisor

import (
	"os"
	"strings"
	"testing"

	"threepm/agent/api"
)

func TestForceNeverSavesANameThatCannotBeLoaded(t *testing.T) {
	run(t, func(r *rig) {
		name := strings.Repeat("n", 128)
		r.start("api", "name="+name)
		_, _ = r.Start(api.StartRequest{Apps: []api.App{r.app("api", "name="+name)}, Force: true})
		r.saved("0 " + name + " true")
	})
}

func TestTheIDOfAnUnlistedSurvivorIsNotGivenOutAgain(t *testing.T) {
	run(t, func(r *rig) {
		r.start("api")
		r.crash()
		r.check(os.WriteFile(r.Home.Dump(), []byte(`{"version":1,"ap`), 0o600))
		r.nextAgent(CarryingOn)
		r.start("mail")
		r.lists("1 mail g1 online")
	})
}
