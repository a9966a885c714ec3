//go:build portable || !linux

package logs

import (
	"os"
	"strings"
	"testing"

	"threepm/policy/spec"
)

func TestAPauseWritesWhatWasReadAhead(t *testing.T) {
	r := newRig(t)
	stdout, _ := r.start(0, spec.Patch{"out_file": r.path("out"), "time": true})
	r.say(stdout, "whole\nhalf")
	r.await("the whole line", func() bool {
		text, _ := os.ReadFile(r.path("out"))
		return len(text) > 0
	})
	defer r.Pause()()
	if text, _ := os.ReadFile(r.path("out")); !strings.HasSuffix(string(text), "half") {
		t.Errorf("an update now would leave only %q", text)
	}
}
