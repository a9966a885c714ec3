package cgroup

import (
	"io/fs"
	"math"
	"path"
)

// CPUs returns how many of the given cores this process can keep busy under
// the cpu.max of its cgroup and of those above it. root is the file system's.
func CPUs(root fs.FS, cores int) int {
	for dir := Own(root); ; dir = path.Dir(dir) {
		text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", dir, "cpu.max"))
		if quota, period, ok := parseCPUMax(string(text)); ok {
			cores = min(cores, int(math.Ceil(quota/period)))
		}
		if dir == "/" {
			return cores
		}
	}
}
