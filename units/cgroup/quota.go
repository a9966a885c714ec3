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
	membership, _ := fs.ReadFile(root, "proc/self/cgroup") // without cgroups there is no quota
	_, dir, _ := strings.Cut(string(membership), "0::")
	dir, _, _ = strings.Cut(dir, "\n")
	for dir = path.Clean("/" + dir); ; dir = path.Dir(dir) {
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
