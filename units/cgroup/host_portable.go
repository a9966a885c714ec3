//go:build portable || !linux

package cgroup

// Supported says whether this system has cgroups.
const Supported = false

// BlockGPUs fails, as only Linux has device programs.
func (Group) BlockGPUs() error { return ErrOnlyLinux }

// GPUsBlocked returns why they are not.
func (Group) GPUsBlocked() error { return ErrOnlyLinux }
