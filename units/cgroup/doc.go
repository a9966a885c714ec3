// Package cgroup owns what 3pm reads and writes under /sys/fs/cgroup.
package cgroup
