package systemd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"

	"threepm/units/cgroup"
)

const unlimited uint64 = math.MaxUint64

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

// StartScope starts a scope around pid, and returns its cgroup once the kernel
// shows pid inside and the limits in force. After an error, remove the scope.
func (m *Manager) StartScope(ctx context.Context, s Scope, pid int, options ScopeOptions) (cgroup.Group, error) {
	properties := s.properties(pid, options)
	oomPolicy := "continue"
	if options.Limits.OOMGroup {
		oomPolicy = "kill"
	}
	err := m.startScope(ctx, s, append(properties, scopeProperty("OOMPolicy", oomPolicy)))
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
		scopeProperty("MemoryAccounting", true),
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
		scopeProperty("CollectMode", "inactive-or-failed"),
		scopeProperty("MemoryAccounting", true),
		scopeProperty("TasksMax", unlimited), // as in a leaf
		scopeProperty("KillSignal", int32(options.KillSignal)),
		scopeProperty("TimeoutStopUSec", uint64(max(options.KillTimeout.Microseconds(), 1))), // 0 would mean never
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

func limitProperties(limits cgroup.Limits) []dbus.Property {
	quota, memory, swap := unlimited, unlimited, unlimited
	if limits.CPUPercent > 0 {
		quota = hundredths(limits.CPUPercent) * 100
	}
	if limits.MemoryBytes > 0 {
		memory, swap = uint64(limits.MemoryBytes), 0
	}
	return []dbus.Property{
		scopeProperty("CPUQuotaPerSecUSec", quota),
		scopeProperty("MemoryMax", memory),
		scopeProperty("MemorySwapMax", swap),
	}
}

func hundredths(percent float64) uint64 { return uint64(math.Round(percent * 100)) }

func scopeProperty[T any](name string, value T) dbus.Property {
	return dbus.Property{Name: name, Value: godbus.MakeVariant(value)}
}

// RelimitScope changes or lifts the limits of a running scope.
func (m *Manager) RelimitScope(ctx context.Context, s Scope, group cgroup.Group, limits cgroup.Limits) error {
	if limits.MemoryBytes > 0 && limits.OOMGroup != group.Limits().OOMGroup {
		return fmt.Errorf("cgroup_enforce: systemd cannot change the limit_scope of %s while it runs; restart the app", s.Unit())
	}
	err := m.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		if err := conn.SetUnitPropertiesContext(ctx, s.Unit(), true, limitProperties(limits)...); err != nil {
			return err
		}
		// systemd replies first, and writes the kernel's files before it takes the next call.
		_, err := conn.GetUnitPropertyContext(ctx, s.Unit(), "ActiveState")
		return err
	})
	if err != nil {
		return fmt.Errorf("cgroup_enforce: cannot change the limits of %s: %w", s.Unit(), err)
	}
	return m.holdLimits(s, group, limits)
}

// holdLimits checks that the limits are in force, as systemd ignores a write
// that fails, and sees that they stay so.
func (m *Manager) holdLimits(s Scope, group cgroup.Group, limits cgroup.Limits) error {
	if err := group.Verify(limits); err != nil {
		delegated, _ := userGroup().Controllers()
		if slices.ContainsFunc(limits.Controllers(), func(c string) bool { return !slices.Contains(delegated, c) }) {
			return fmt.Errorf("%w — give the controller to this user's systemd: %s", err, delegateCommand)
		}
		return err
	}
	if err := m.pinQuota(s, limits.CPUPercent); err != nil {
		return fmt.Errorf("cgroup_enforce: cannot make the CPU limit outlast a daemon-reload: %w", err)
	}
	return nil
}

// pinQuota puts a fractional quota in a drop-in. Before version 256 systemd
// saves whole percents only, so a reload would turn 0.5 % into no limit.
func (m *Manager) pinQuota(s Scope, percent float64) error {
	file := filepath.Join(filepath.Dir(m.private), "transient", s.Unit()+".d", "90-3pm-quota.conf")
	quota := hundredths(percent)
	if quota%100 == 0 {
		if err := os.Remove(file); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, fmt.Appendf(nil, "[Scope]\nCPUQuota=%g%%\n", float64(quota)/100), 0o644)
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
	dirs, err := filepath.Glob(filepath.Join(filepath.Dir(m.private), "transient", anyApp))
	for _, dir := range dirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}
