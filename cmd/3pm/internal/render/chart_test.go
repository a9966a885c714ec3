package render

import (
	"slices"
	"testing"
)

func TestChart(t *testing.T) {
	for name, c := range map[string]struct {
		values        []int64
		limit         int64
		width, height int
		want          []string
	}{
		"a sparkline with a gap":   {[]int64{1, 4, 0, 8}, 0, 4, 1, []string{"▁▄ █"}},
		"now is at the right":      {[]int64{8}, 0, 3, 1, []string{"  █"}},
		"a column keeps its peak":  {[]int64{1, 8, 2, 1}, 0, 2, 1, []string{"█▂"}},
		"the limit sets the scale": {[]int64{4, 8, 12}, 16, 3, 2, []string{"┄┄▄", "▄██"}},
		"a bar passes the limit":   {[]int64{0, 16}, 8, 2, 2, []string{" █", "┄█"}},
		"no values":                {nil, 0, 2, 1, []string{"  "}},
		"no room":                  {[]int64{1}, 0, 0, 1, nil},
	} {
		if got := Chart(c.values, c.limit, 0, c.width, c.height); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnIdleAppLooksIdle(t *testing.T) {
	if got := Chart([]float64{0.1, 0.3}, 0, CPUFloor, 2, 2); !slices.Equal(got, []string{"  ", "▁▁"}) {
		t.Errorf("got %q", got)
	}
}
