package agent

import (
	"os"
	"slices"
	"testing"

	"threepm/agent/home"
)

func TestAServiceGetsOnlyTheAgentsVariables(t *testing.T) {
	got := serviceEnv([]string{
		"SECRET=1", "THREEPM_HOME=relative", "THREEPM_METRICS_INTERVAL_MS=100", "THREEPM_KEEPER_FD=3", "THREEPM_BOOT=ab", "THREEPM_ID=0",
	}, "/srv/a")
	if want := []string{"THREEPM_HOME=/srv/a", "THREEPM_METRICS_INTERVAL_MS=100"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAServicesHomeIsTheLastOneNamed(t *testing.T) {
	if got := homeOf([]string{"THREEPM_HOME=/a", "THREEPM_HOME=/b/", "X=1"}); got != "/b" {
		t.Errorf("got %s, want /b", got)
	}
}

func TestADemandIsTakenOnce(t *testing.T) {
	dir := home.Dir(t.TempDir())
	if err := os.Mkdir(dir.Run(), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := leaveDemand(dir); err != nil {
		t.Fatal(err)
	}
	if first, second := takeDemand(dir), takeDemand(dir); !first || second {
		t.Errorf("taken: %t, then %t", first, second)
	}
}
