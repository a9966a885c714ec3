package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"threepm/units/cgroup"
)

// A Scope is the transient unit that a user's systemd runs an incarnation in.
//
// Each scope has a slice to itself. systemd removes a scope's cgroup the moment
// it is empty, and with it the record of an OOM kill; the slice's cgroup counts
// the same events and stays until [Manager.RemoveScope].
type Scope struct{ Name cgroup.Name }

// Unit returns the scope's unit name.
func (s Scope) Unit() string { return "3pm-" + s.Name.String() + ".scope" }

// slice has one dash, as each dash in a slice's name is a level of nesting.
func (s Scope) slice() string {
	return fmt.Sprintf("3pm-%d_%d_%s_g%d.slice", s.Name.ID, s.Name.Instance, s.Name.Lineage, s.Name.Gen)
}

// Group returns the scope's cgroup. Its parent is the slice's.
func (s Scope) Group() cgroup.Group { return scopesGroup().Child(s.slice()).Child(s.Unit()) }

// userGroup returns the cgroup that is delegated to this user's systemd.
func userGroup() cgroup.Group {
	return cgroup.At(fmt.Sprintf("%s/user.slice/user-%[2]d.slice/user@%[2]d.service", cgroup.Mount, os.Geteuid()))
}

func scopesGroup() cgroup.Group { return userGroup().Child("3pm.slice") }

// ScopeSlices lists this user's scopes, of every home, by their slices' cgroups.
// A slice's name has no app in it: these scopes are good for removal only.
func ScopeSlices() []Scope {
	var scopes []Scope
	for _, slice := range scopesGroup().Children() {
		if scope, ok := parseSlice(slice); ok {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func parseSlice(slice string) (Scope, bool) {
	name, ok := cgroup.ParseName(strings.ReplaceAll(strings.TrimSuffix(slice, ".slice"), "_", "-"))
	return Scope{name}, ok && Scope{name}.slice() == slice
}

// ScopeOptions is what a scope is started with.
type ScopeOptions struct {
	Limits cgroup.Limits
	// How systemd stops the scope, should the agent not have done so.
	KillSignal  syscall.Signal
	KillTimeout time.Duration
}

// PrepareScope checks that the user's systemd can be asked for the scope, or
// says how to get one that can.
func (m *Manager) PrepareScope(ctx context.Context, s Scope) error {
	if err := m.Connect(ctx); err != nil {
		return fmt.Errorf("%w; without root, start this user's systemd: %s", cgroup.Denied(cgroup.Base), lingerCommand())
	}
	if _, err := s.Group().Parent().Controllers(); err == nil {
		return fmt.Errorf("cgroup_enforce: %s: %w — the scope is somebody else's", s.Group().Path(), syscall.EEXIST)
	}
	return nil
}

// StartScope starts a scope around pid, and returns its cgroup once the kernel
// shows pid inside and the limits in force. After an error, remove the scope.
func (m *Manager) StartScope(ctx context.Context, s Scope, pid int, options ScopeOptions) (cgroup.Group, error) {
	properties := s.properties(pid, options)
	oomPolicy := "continue"
	if options.Limits.OOMGroup {
		oomPolicy = "kill"
	}
	err := m.startScope(ctx, s, append(properties, property("OOMPolicy", oomPolicy)))
	noOOMPolicy := isBusError(err, "org.freedesktop.DBus.Error.PropertyReadOnly") // before systemd 252.5
	if noOOMPolicy {
		err = m.startScope(ctx, s, properties)
	}
	if err != nil {
		return cgroup.Group{}, fmt.Errorf("cgroup_enforce: cannot start %s: %w", s.Unit(), err)
	}
	group, err := cgroup.Of(pid)
	if err != nil || path.Base(group.Path()) != s.Unit() {
		return cgroup.Group{}, fmt.Errorf("cgroup_enforce: cannot join %s: systemd did not move the process; see journalctl --user", s.Group().Procs())
	}
	if noOOMPolicy && options.Limits.OOMGroup {
		_ = group.SetOOMGroup() // read back below
	}
	return group, m.holdLimits(s, group, options.Limits)
}

func (m *Manager) startScope(ctx context.Context, s Scope, properties []dbus.Property) error {
	slice := []dbus.PropertyCollection{{Name: s.slice(), Properties: []dbus.Property{
		dbus.PropDescription("3pm counters of " + s.Name.String()),
		property("MemoryAccounting", true),
	}}}
	return m.job(ctx, s.Unit(), func(ctx context.Context, conn *dbus.Conn, done chan<- string) error {
		_, err := conn.StartTransientUnitAux(ctx, s.Unit(), "fail", properties, slice, done)
		return err
	})
}

func (s Scope) properties(pid int, options ScopeOptions) []dbus.Property {
	properties := append(limitProperties(options.Limits),
		dbus.PropDescription("3pm app "+s.Name.String()),
		dbus.PropPids(uint32(pid)),
		dbus.PropSlice(s.slice()),
		property("CollectMode", "inactive-or-failed"),
		property("MemoryAccounting", true),
		property("TasksMax", unlimited), // as in a leaf
		property("KillSignal", int32(options.KillSignal)),
		property("TimeoutStopUSec", uint64(max(options.KillTimeout.Microseconds(), 1))), // 0 would mean never
	)
	// Units stop in reverse order, so the agent gets to stop its apps first.
	if own, err := cgroup.Of(os.Getpid()); err == nil {
		if unit := serviceAt(own.Path(), userGroup().Path()); unit != "" {
			properties = append(properties, dbus.PropBefore(unit))
		}
	}
	return properties
}

// serviceAt returns the service of the manager that owns a cgroup, or "".
func serviceAt(group, manager string) string {
	below, ok := strings.CutPrefix(group, manager+"/")
	for unit := range strings.SplitSeq(below, "/") {
		if ok && strings.HasSuffix(unit, ".service") {
			return unit
		}
	}
	return ""
}

// RemoveScope stops a scope's slice, and so the scope. Kill the members first:
// a scope that still has some waits for the agent's own stop, if one is queued.
func (m *Manager) RemoveScope(ctx context.Context, s Scope) error {
	err := m.job(ctx, s.slice(), func(ctx context.Context, conn *dbus.Conn, done chan<- string) error {
		_, err := conn.StopUnitContext(ctx, s.slice(), "replace", done)
		return err
	})
	if err != nil && !isBusError(err, "org.freedesktop.systemd1.NoSuchUnit") {
		return fmt.Errorf("cannot stop %s: %w", s.slice(), err)
	}
	// systemd removes only the drop-ins that it has read.
	anyApp := fmt.Sprintf("3pm-*-%d-%d-%s-g%d.scope.d", s.Name.ID, s.Name.Instance, s.Name.Lineage, s.Name.Gen)
	dirs, err := filepath.Glob(filepath.Join(m.transientDir(), anyApp))
	for _, dir := range dirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// transientDir is where the manager keeps the files of its transient units.
func (m *Manager) transientDir() string { return filepath.Join(filepath.Dir(m.private), "transient") }
