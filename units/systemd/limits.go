package systemd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/coreos/go-systemd/v22/dbus"

	"threepm/units/cgroup"
)

const unlimited uint64 = math.MaxUint64

func limitProperties(limits cgroup.Limits) []dbus.Property {
	quota, memory, swap := unlimited, unlimited, unlimited
	if limits.CPUPercent > 0 {
		quota = hundredths(limits.CPUPercent) * 100 // microseconds a second
	}
	if limits.MemoryBytes > 0 {
		memory, swap = uint64(limits.MemoryBytes), 0
	}
	return []dbus.Property{
		property("CPUQuotaPerSecUSec", quota),
		property("MemoryMax", memory),
		property("MemorySwapMax", swap),
	}
}

func hundredths(percent float64) uint64 { return uint64(math.Round(percent * 100)) }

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
	file := filepath.Join(m.transientDir(), s.Unit()+".d", "90-3pm-quota.conf")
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
