package metrics

import (
	"strings"
	"testing"

	"threepm/agent/api"
	"threepm/policy"
)

func TestText(t *testing.T) {
	row := api.Row{
		Summary:          api.Summary{ID: 3, Name: `é "a"\`, Namespace: "web", Status: policy.Online, CPUPercent: 50, MemoryBytes: 3 << 30},
		RestartsByReason: map[policy.Reason]int{policy.ReasonOOM: 2},
		Kernel:           &api.Kernel{ThrottledPeriods: 7, ThrottledMS: 1500, OOMKills: 2},
	}
	row.Spec.MaxCPUPercent = 250
	got := string(Text(true, []api.Row{row}))
	for _, want := range []string{
		`status{…,status="online"} 1`, `status{…,status="errored"} 0`,
		`restarts_total{…,reason="oom"} 2`, `restarts_total{…,reason="memory"} 0`,
		`memory_bytes{…} 3221225472`, `cpu_cores{…} 0.5`, `cpu_limit_cores{…} 2.5`,
		`cpu_throttled_periods_total{…} 7`, `cpu_throttled_seconds_total{…} 1.5`, `oom_kills_total{…} 2`,
	} {
		if want = "\nthreepm_" + strings.Replace(want, "…", `name="é \"a\"\\",namespace="web",id="3"`, 1) + "\n"; !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "memory_limit") {
		t.Errorf("a limit that is not set has a series:\n%s", got)
	}
}
