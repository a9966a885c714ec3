package cgroup

import (
	"errors"
	"io/fs"
	"strconv"
	"syscall"
)

const (
	// initLeaf is where the processes at the root of a cgroup namespace go.
	initLeaf = "3pm-init"
	// maxRounds bounds the chase after processes that fork as they are moved.
	maxRounds = 16
)

// vacate moves the processes of the mount's root into a leaf of their own. Only
// the host's true root may have both processes and controllers for its children,
// and a container's root is an ordinary cgroup. Its limits go on holding for all.
func (g Group) vacate() error {
	if _, err := g.read("cgroup.type"); err != nil {
		return nil //nolint:nilerr // the true root alone has no type
	}
	leaf := g.Child(initLeaf)
	for range maxRounds {
		text, err := g.read("cgroup.procs")
		if err != nil || text == "" {
			return err
		}
		if err := g.fs.mkdir(leaf.path); err != nil && !errors.Is(err, fs.ErrExist) {
			return refused(leaf.path, err)
		}
		for _, pid := range appendPIDs(nil, text) {
			if err := leaf.write("cgroup.procs", strconv.Itoa(pid)); err != nil && !errors.Is(err, syscall.ESRCH) {
				return refused(leaf.Procs(), err)
			}
		}
	}
	return refused(g.path, syscall.EBUSY) // those of another PID namespace cannot be named
}
