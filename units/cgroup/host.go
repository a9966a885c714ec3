package cgroup

import "errors"

// ErrOnlyLinux is why nothing is enforced where cgroups are not [Supported].
var ErrOnlyLinux = errors.New("cgroup_enforce is only supported on Linux")
