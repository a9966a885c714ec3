//go:build !portable

package logs

import (
	"io"
	"strings"
	"testing"

	"threepm/policy/spec"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestABatchStaysInThePipeUntilItIsWritten(t *testing.T) {
	r := newRig(t)
	waiting := 0
	r.Mirror(writerFunc(func(p []byte) (int, error) {
		waiting = r.lookup(0)[0].pending()
		return len(p), nil
	}), io.Discard)
	stdout, _ := r.start(0, spec.Patch{"time": true})
	r.say(stdout, "line\n")
	if r.Settle(0); waiting != 5 {
		t.Errorf("a kill during the write would have left %d bytes, want 5", waiting)
	}
}

func TestFloodsLeaveTheUsersPipeQuotaAlone(t *testing.T) {
	r := newRig(t)
	grown := 0
	for id := range 2 * maxGrown {
		stdout, _ := r.start(id, spec.Patch{"disable_logs": true})
		r.say(stdout, strings.Repeat("x", 2*defaultPipeSize))
		if pipeSize(int(stdout.Fd())) > defaultPipeSize {
			grown++
		}
	}
	if grown > maxGrown {
		t.Errorf("%d pipes grew", grown)
	}
	r.await("idle pipes to shrink", func() bool { return r.grown.Load() == 0 })
}
