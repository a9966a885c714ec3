package cgroup

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"strings"
)

// CPUs returns how many of the given cores this process can keep busy under
// the cpu.max of its cgroup and of those above it. root is the file system's.
func CPUs(root fs.FS, cores int) int {
	for dir := Own(root); ; dir = path.Dir(dir) {
		var quota, period float64
		limit, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", dir, "cpu.max"))
		if _, err := fmt.Sscan(string(limit), &quota, &period); err == nil && quota > 0 && period > 0 {
			cores = min(cores, int(math.Ceil(quota/period)))
		}
		if dir == "/" {
			return cores
		}
	}
}

// Own returns the cgroup of this process, from the top of the hierarchy.
func Own(root fs.FS) string {
	membership, _ := fs.ReadFile(root, "proc/self/cgroup") // without cgroups it is the top
	_, dir, _ := strings.Cut(string(membership), "0::")
	dir, _, _ = strings.Cut(dir, "\n")
	return path.Clean("/" + dir)
}
