// Package systemd owns what 3pm says to systemd: the D-Bus connection, the
// transient scopes that enforce limits without root, the agent's service, its
// notifications and the journal.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	godbus "github.com/godbus/dbus/v5"

	"threepm/units/systemd/service"
)

const (
	callTimeout = 25 * time.Second // as systemctl's: a daemon-reload on a busy host takes seconds
	retryPause  = 100 * time.Millisecond
)

// ErrUnreachable reports that no systemd answers on the manager's sockets.
var ErrUnreachable = errors.New("cannot reach systemd")

// A Manager is one systemd instance. It connects at the first call, and again
// whenever the connection was lost. It is safe for concurrent use.
type Manager struct {
	bus     string // the message bus's socket
	private string // systemd's own socket, for hosts without a bus and for shutdown

	mu   sync.Mutex
	conn *dbus.Conn
}

// System returns the manager that runs as PID 1.
func System() *Manager {
	return &Manager{bus: "/run/dbus/system_bus_socket", private: "/run/systemd/private"}
}

// User returns this user's manager.
func User() *Manager {
	dir := userRuntimeDir()
	return &Manager{bus: filepath.Join(dir, "bus"), private: filepath.Join(dir, "systemd/private")}
}

// userRuntimeDir trusts XDG_RUNTIME_DIR only if it names a folder of this user's:
// cron and sudo leave it unset, and su leaves it naming another user's.
func userRuntimeDir() string {
	dir := os.Getenv("XDG_RUNTIME_DIR")
	if info, err := os.Stat(dir); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
		return dir
	}
	return service.RuntimeDir(os.Geteuid())
}

// Connect connects now. The error is [ErrUnreachable] if no systemd is there.
func (m *Manager) Connect(ctx context.Context) error {
	return m.call(ctx, func(context.Context, *dbus.Conn) error { return nil })
}

// Close drops the connection. A later call makes a new one.
func (m *Manager) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil {
		m.conn.Close()
		m.conn = nil
	}
}

// call runs do under a deadline. While systemd is re-executing it runs do
// again, so do must be safe to repeat.
func (m *Manager) call(ctx context.Context, do func(context.Context, *dbus.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for retry := false; ; retry = true {
		conn, err := m.connection(ctx)
		if err == nil {
			err = do(ctx, conn)
			cutShort := ctx.Err() != nil || !conn.Connected() || interrupted(err)
			if err == nil || !cutShort {
				return err
			}
		} else if !retry { // no systemd was there to begin with
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("systemd does not answer: %w", err)
		case <-time.After(retryPause):
		}
	}
}

// interrupted reports whether err says that systemd went away in mid-call.
func interrupted(err error) bool {
	return errors.Is(err, godbus.ErrClosed) || errors.Is(err, syscall.EPIPE) || isBusError(err,
		"org.freedesktop.DBus.Error.NoReply",
		"org.freedesktop.DBus.Error.Disconnected",
		"org.freedesktop.DBus.Error.NameHasNoOwner")
}

func isBusError(err error, names ...string) bool {
	reply, ok := errors.AsType[godbus.Error](err)
	return ok && slices.Contains(names, reply.Name)
}

func property(name string, value any) dbus.Property {
	return dbus.Property{Name: name, Value: godbus.MakeVariant(value)}
}

// connection returns the live connection, or makes one: by the bus if it can.
func (m *Manager) connection(ctx context.Context) (*dbus.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil {
		if m.conn.Connected() {
			return m.conn, nil
		}
		m.conn.Close()
	}
	var err error
	if m.conn, err = dialSystemd(ctx, m.bus, true); err == nil {
		return m.conn, nil
	}
	if m.conn, _ = dialSystemd(ctx, m.private, false); m.conn == nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return m.conn, nil
}

// dialSystemd connects to a socket. ctx bounds the handshake and not the
// connection's life, as it would with the library's own constructors.
func dialSystemd(ctx context.Context, socket string, isBus bool) (*dbus.Conn, error) {
	var disarm []func() bool
	defer func() {
		for _, stop := range disarm {
			stop()
		}
	}()
	return dbus.NewConnection(func() (*godbus.Conn, error) {
		raw, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err != nil {
			return nil, err
		}
		disarm = append(disarm, context.AfterFunc(ctx, func() { raw.Close() }))
		conn, err := godbus.NewConn(raw)
		if err == nil {
			err = conn.Auth([]godbus.Auth{godbus.AuthExternal(strconv.Itoa(os.Geteuid()))})
		}
		if err == nil && isBus {
			err = conn.Hello()
		}
		if err != nil {
			raw.Close()
			return nil, fmt.Errorf("%s: %w", socket, err)
		}
		return conn, nil
	})
}
