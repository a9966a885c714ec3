package agent

import (
	"testing"
	"time"
)

func TestTheSamplePeriodIsASecondUnlessSet(t *testing.T) {
	for text, want := range map[string]time.Duration{"": time.Second, "250": 250 * time.Millisecond, "0": 0, "-1": 0, "1s": 0} {
		t.Setenv("THREEPM_METRICS_INTERVAL_MS", text)
		if got, err := samplePeriod(); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
}
