//go:build !portable

package cgroup

// Supported says whether this system has cgroups.
const Supported = true
