package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Base is the parent of every leaf.
const Base = Mount + "/3pm"

// Why a host cannot enforce at all.
var (
	ErrOnlyLinux = errors.New("cgroup_enforce is only supported on Linux")
	ErrNoV2      = errors.New("cgroup_enforce needs cgroup v2 mounted at " + Mount)
)

// A Hierarchy is the tree of leaves under [Base], which only root can use.
type Hierarchy struct{ base Group }

// Host returns this host's hierarchy.
func Host() Hierarchy { return Hierarchy{At(Base)} }

// Resolve returns the host's controllers, or why it cannot enforce.
func (h Hierarchy) Resolve() ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, ErrOnlyLinux
	}
	controllers, err := h.base.Parent().Controllers()
	if err != nil {
		return nil, ErrNoV2
	}
	return controllers, nil
}

// Leaf returns the leaf of that name.
func (h Hierarchy) Leaf(name Name) Group { return h.base.Child(name.String()) }

// Prepare makes a leaf with the limits in force. If it fails, it leaves none.
func (h Hierarchy) Prepare(name Name, limits Limits) (Group, error) {
	if err := h.base.fs.mkdir(h.base.path); err != nil && !errors.Is(err, fs.ErrExist) {
		return Group{}, refused(h.base.path, err)
	}
	if err := h.enable(limits); err != nil {
		return Group{}, err
	}
	leaf := h.Leaf(name)
	if err := leaf.fs.mkdir(leaf.path); err != nil {
		return Group{}, refused(leaf.path, err)
	}
	if err := leaf.set(limits); err != nil {
		return Group{}, errors.Join(err, leaf.Discard())
	}
	return leaf, nil
}

// Relimit changes or lifts the limits of a leaf in use.
func (h Hierarchy) Relimit(leaf Group, limits Limits) error {
	if err := h.enable(limits); err != nil {
		return err
	}
	return leaf.set(limits)
}

// enable turns on both controllers for the leaves, and fails only for one that
// the limits need. While one is on here, systemd cannot turn it off at the root.
func (h Hierarchy) enable(limits Limits) error {
	enabled, _ := h.base.read(subtreeControl)
	// Memory first: a container's root that has processes refuses it, whereas
	// cpu would be accepted and turn that root into a threaded one.
	for _, controller := range []string{"memory", "cpu"} {
		if slices.Contains(strings.Fields(enabled), controller) {
			continue
		}
		if err := h.enableOne(controller); err != nil && slices.Contains(limits.Controllers(), controller) {
			return err
		}
	}
	return nil
}

const subtreeControl = "cgroup.subtree_control"

func (h Hierarchy) enableOne(controller string) error {
	root := h.base.Parent()
	err := h.base.write(subtreeControl, "+"+controller)
	// ENOENT: it is off at the root, where systemd may turn it off again between two writes.
	for try := 0; try < 3 && errors.Is(err, fs.ErrNotExist); try++ {
		if err := root.vacate(); err != nil {
			return err
		}
		switch err := root.write(subtreeControl, "+"+controller); {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("cgroup_enforce: %s/cgroup.controllers has no %s controller — %s", root.path, controller, EnableController(controller))
		case err != nil:
			return refused(root.path+"/"+subtreeControl, err)
		}
		err = h.base.write(subtreeControl, "+"+controller)
	}
	if err != nil {
		return refused(h.base.path+"/"+subtreeControl, err)
	}
	return nil
}

// EnableController says how to get a controller that the host lacks.
func EnableController(name string) string {
	return "boot with cgroup_enable=" + name + ", or " + ContainerRemedy
}

// ContainerRemedy says how a container gets a hierarchy that it can write.
const ContainerRemedy = "run the container with --cgroupns=host --privileged"

// Sweep removes the leaves that are dead and empty. It kills nothing.
func (h Hierarchy) Sweep(dead func(Name, Group) bool) {
	for _, child := range h.base.Children() {
		leaf := h.base.Child(child)
		if name, ok := ParseName(child); ok && dead(name, leaf) && !leaf.Populated() {
			_ = leaf.remove() // one that is busy is left to a later sweep
		}
	}
}

// Denied returns the error for a path that this user may not write.
func Denied(path string) error {
	return fmt.Errorf("cgroup_enforce: %s: %w — run the daemon as root or delegate %s to this user", path, fs.ErrPermission, Base)
}

// refused explains the kernel's refusal of a change at path, with any remedy.
func refused(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	var remedy string
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Denied(path)
	case errors.Is(err, fs.ErrExist):
		remedy = " — the leaf is somebody else's"
	case errors.Is(err, syscall.EROFS), errors.Is(err, syscall.EBUSY):
		remedy = " — " + ContainerRemedy
	}
	return fmt.Errorf("cgroup_enforce: %s: %w%s", path, err, remedy)
}
