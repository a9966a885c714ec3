package cgroup

import (
	"errors"
	"syscall"
	"testing"
)

func TestOnlyAContainersRootIsVacated(t *testing.T) {
	limits := Limits{CPUPercent: 50, MemoryBytes: 1 << 20}
	rootWith := func(procs string, container bool) Hierarchy {
		f, h := newFake()
		if f.dirs[Mount]["cgroup.procs"] = procs; container {
			f.dirs[Mount]["cgroup.type"] = "domain"
		}
		return h
	}

	host := rootWith("1\n7\n", false)
	prepare(t, host, api(1), limits)
	wantFiles(t, host.base.Parent(), map[string]string{"cgroup.procs": "1\n7"})

	container := rootWith("1\n7\n", true)
	wantFiles(t, prepare(t, container, api(1), limits), map[string]string{"cpu.max": "50000 100000", "memory.max": "1048576"})
	wantFiles(t, container.base.Parent().Child(initLeaf), map[string]string{"cgroup.procs": "1\n7"})

	if _, err := rootWith("1\n0\n", true).Prepare(api(1), limits); !errors.Is(err, syscall.EBUSY) {
		t.Errorf("with another namespace's process at the root: %v, want EBUSY", err)
	}
}
