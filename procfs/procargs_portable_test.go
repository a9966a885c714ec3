//go:build portable || !linux

package procfs

import (
	"encoding/binary"
	"testing"
)

func TestEnvironFollowsTheArguments(t *testing.T) {
	block := append(binary.NativeEndian.AppendUint32(nil, 3), "/bin/env\x00\x00\x00\x00env\x00\x00A=argument\x00A=1\x00B=2\x00"...)
	if got := string(environIn(block)); got != "A=1\x00B=2\x00" {
		t.Errorf("got %q", got)
	}
	if got := environIn(block[:2]); got != nil {
		t.Errorf("a cut block gave %q", got)
	}
}
