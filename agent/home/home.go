// Package home owns the layout of the folder in which one agent keeps its
// socket, state and logs.
package home

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

const (
	// Variable is the environment variable that chooses a home.
	Variable = "THREEPM_HOME"
	// System is root's home, and so the system service's.
	System Dir = "/var/lib/3pm"
)

// Dir is the absolute path of a home.
type Dir string

// Find returns THREEPM_HOME, or else the user's [Default].
func Find() (Dir, error) {
	if dir := os.Getenv(Variable); dir != "" {
		abs, err := filepath.Abs(dir)
		return Dir(abs), err
	}
	return Default()
}

// Default returns /var/lib/3pm for root and ~/.3pm for anyone else.
func Default() (Dir, error) {
	if os.Geteuid() == 0 {
		return System, nil
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find 3pm's home: %w; set %s", err, Variable)
	}
	return Dir(filepath.Join(dir, ".3pm")), nil
}

// Socket is where the agent serves its API.
func (d Dir) Socket() string { return d.join("agent.sock") }

// Lock is held by the running agent.
func (d Dir) Lock() string { return d.join("agent.lock") }

// AgentLog is the agent's own log, where there is no journal.
func (d Dir) AgentLog() string { return d.join("agent.log") }

// Dump is the app list, saved at every change.
func (d Dir) Dump() string { return d.join("dump.json") }

// Snapshot is the app list as it was at the last `3pm save`.
func (d Dir) Snapshot() string { return d.join("snapshot.json") }

// Logs is the folder of the apps' logs.
func (d Dir) Logs() string { return d.join("logs") }

// Endings is the folder of what `3pm why` tells.
func (d Dir) Endings() string { return d.join("endings") }

// Run is the folder of what means nothing after a reboot.
func (d Dir) Run() string { return d.join("run") }

// Ledger is the record of what runs.
func (d Dir) Ledger() string { return d.join("run/ledger") }

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// Prepare creates the home if need be, and refuses one in which somebody else
// could plant apps for the agent to run.
func (d Dir) Prepare() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("cannot create 3pm's home: %w; set %s to a folder of your own", err, Variable)
	}
	info, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return fmt.Errorf("the home %s belongs to uid %d; run 3pm as that user, or set %s to a folder of your own", d, owner, Variable)
	}
	if info.Mode().Perm()&0o022 != 0 {
		return fmt.Errorf("others can write to the home %s; mend it with: chmod 700 %[1]s", d)
	}
	if err := os.Chmod(string(d), 0o700); err != nil {
		return err
	}
	for _, dir := range []string{d.Logs(), d.Run()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Dial connects to the agent's socket.
func (d Dir) Dial(ctx context.Context) (*net.UnixConn, error) {
	return withSocket(d, func(addr *net.UnixAddr) (*net.UnixConn, error) {
		var dialer net.Dialer
		return dialer.DialUnix(ctx, addr.Net, nil, addr)
	})
}

// Listen replaces the agent's socket. Only the holder of the lock may call it.
func (d Dir) Listen() (*net.UnixListener, error) {
	_ = os.Remove(d.Socket()) // if it stays, the bind says why
	listener, err := withSocket(d, func(addr *net.UnixAddr) (*net.UnixListener, error) {
		return net.ListenUnix(addr.Net, addr)
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the next agent may take the socket over
	return listener, os.Chmod(d.Socket(), 0o600)
}

// withSocket gives use an address for the socket. An address holds about 100
// bytes, so a longer path goes through an alias of the home.
func withSocket[T any](d Dir, use func(*net.UnixAddr) (*T, error)) (*T, error) {
	path := d.Socket()
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		short, release, err := d.alias()
		if err != nil {
			return nil, err
		}
		defer release() //nolint:errcheck // the socket is made or reached by then
		path = short.Socket()
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}
