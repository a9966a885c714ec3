package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func chosenMeasures(t *testing.T, list string) []measure {
	t.Helper()
	measures, err := choose("measure", list, allMeasures())
	if err != nil {
		t.Fatal(err)
	}
	return measures
}

func TestTable(t *testing.T) {
	got := table([]manager{threePM{}, pm2{}}, chosenMeasures(t, "start,cpu,memory"), results{
		{"3pm", "start"}:  {900, 40, 50},
		{"pm2", "start"}:  {1200, 1000},
		{"3pm", "cpu"}:    {0.12345},
		{"pm2", "cpu"}:    {0.25},
		{"3pm", "memory"}: {9.5},
	})
	want := `| Measure | 3pm | pm2 | Target | Reached | Verdict |
| --- | --- | --- | --- | --- | --- |
| Cold start to all running, ms | 50 | 1100 | 1/17 of pm2 | 1/22 of pm2 | met |
| Idle CPU, first period, % of a core | 0.123 | 0.25 | 1/3 of pm2 | 1/2.03 of pm2 | **missed** |
| Memory of the manager's processes (PSS), MiB | 9.5 | - | 1/3 of supervisord | - | - |
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}
}

func TestJudge(t *testing.T) {
	type figures map[string]float64
	tests := []struct {
		name, measure    string
		figures          figures
		reached, verdict string
	}{
		{"exactly on target", "ls", figures{"3pm": 6, "pm2": 180}, "1/30 of pm2", "met"},
		{"behind the peer", "ls", figures{"3pm": 360, "pm2": 180}, "2x pm2", "**missed**"},
		{"3pm at zero", "cpu", figures{"3pm": 0, "pm2": 0.2}, "0x pm2", "met"},
		{"both at zero", "cpu", figures{"3pm": 0, "pm2": 0}, "1x pm2", "**missed**"},
		{"3pm not run", "ls", figures{"pm2": 180}, "-", "-"},
		{"first alternative", "logs", figures{"3pm": 800, "supervisord": 400, "runit": 2000}, "2x supervisord, 0.4x runit", "met"},
		{"second alternative", "logs", figures{"3pm": 750, "supervisord": 500, "runit": 1000}, "1.5x supervisord, 0.75x runit", "met"},
		{"neither alternative", "logs", figures{"3pm": 500, "supervisord": 500, "runit": 1000}, "1x supervisord, 0.5x runit", "**missed**"},
		{"alternative not run", "logs", figures{"3pm": 500, "supervisord": 500}, "1x supervisord", "-"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			samples := results{}
			for manager, figure := range tt.figures {
				samples[cell{manager, tt.measure}] = []float64{figure}
			}
			_, reached, verdict := judge(chosenMeasures(t, tt.measure)[0], samples)
			if reached != tt.reached || verdict != tt.verdict {
				t.Errorf("got %q, %q; want %q, %q", reached, verdict, tt.reached, tt.verdict)
			}
		})
	}
}
