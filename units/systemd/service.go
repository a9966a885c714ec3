package systemd

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/coreos/go-systemd/v22/dbus"

	"threepm/units/systemd/service"
)

// Environment returns what a service's Environment= lines come to, if there is
// such a service and it can be started.
func (m *Manager) Environment(ctx context.Context, name string) (env []string, installed bool, err error) {
	err = m.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		state, err := conn.GetUnitPropertyContext(ctx, name, "LoadState")
		if installed = err == nil && state.Value.Value() == "loaded"; !installed {
			return err
		}
		variables, err := conn.GetServicePropertyContext(ctx, name, "Environment")
		if err != nil {
			return err
		}
		return variables.Value.Store(&env)
	})
	return env, installed, err
}

// StartService returns once a service is ready, whoever started it.
func (m *Manager) StartService(ctx context.Context, name string) error {
	return startError(name, m.job(ctx, name, func(ctx context.Context, conn *dbus.Conn, done chan<- string) error {
		_, err := conn.StartUnitContext(ctx, name, "replace", done)
		return err
	}))
}

// StartTransientService is [Manager.StartService] for a service that has no
// file. If one has the name already, that is the one.
func (m *Manager) StartTransientService(ctx context.Context, name string, definition service.Definition) error {
	properties := []dbus.Property{property("CollectMode", "inactive-or-failed")}
	for _, setting := range slices.Concat(definition.Unit(), definition.Service()) {
		for _, p := range setting.Properties {
			properties = append(properties, property(p.Name, p.Value))
		}
	}
	return startError(name, m.job(ctx, name, func(ctx context.Context, conn *dbus.Conn, done chan<- string) (err error) {
		for { // until the unit does not vanish between the two calls
			_, err = conn.StartTransientUnitContext(ctx, name, "replace", properties, done)
			if !isBusError(err, "org.freedesktop.systemd1.UnitExists") {
				return err
			}
			_, err = conn.StartUnitContext(ctx, name, "replace", done)
			if !isBusError(err, "org.freedesktop.systemd1.NoSuchUnit") {
				return err
			}
		}
	}))
}

func startError(name string, err error) error {
	if err == nil {
		return nil
	}
	flag := "-u"
	if os.Geteuid() != 0 {
		flag = "--user -u"
	}
	return fmt.Errorf("cannot start %s: %w (see journalctl %s %[1]s)", name, err, flag)
}
