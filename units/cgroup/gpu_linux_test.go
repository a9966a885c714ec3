//go:build !portable

package cgroup

import (
	"slices"
	"testing"
)

func TestGPUMajorsIncludeTheDynamicOnes(t *testing.T) {
	const devices = "Character devices:\n  1 mem\n195 nvidia\n195 nvidiactl\n238 kfd\n510 nvidia-uvm\n\nBlock devices:\n259 nvidia-fs\n"
	if got, want := gpuMajors(devices), []int32{195, 226, 238, 261, 510}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
