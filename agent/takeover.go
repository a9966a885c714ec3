package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/keep"
	"threepm/units/cgroup"
)

// yield gives the apps to the agent at the other end of conn, and exits. It
// returns only if that fails.
func (a *agent) yield(conn *net.UnixConn) error {
	fd, err := keep.Dup(conn)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if err := syscall.SetNonblock(fd, false); err != nil {
		return err
	}
	successor := keep.NewKeeper(fd)
	return a.apps.Freeze(func() error {
		return a.kept.Lend(func(kept keep.Set) error {
			if err := kept.Bequeath(successor); err != nil {
				return fmt.Errorf("cannot yield to the service: %w", err)
			}
			a.log.Info("the service's agent takes over")
			// Here and not in main: nothing may thaw, as the apps are another's now.
			os.Exit(0)
			return nil
		})
	})
}

// takeOver has the agent that serves the home yield, and returns what it kept.
func (a *agent) takeOver() (keep.Set, error) {
	conn, err := a.home.Dial(context.Background())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := fmt.Fprintf(conn, "POST %s HTTP/1.0\r\n\r\n", api.PathYield); err != nil {
		return nil, err
	}
	if err := conn.SetReadDeadline(time.Now().Add(drainPatience + 2*lastWords)); err != nil {
		return nil, err
	}
	kept := keep.Set{}
	said, err := kept.Receive(conn)
	if said != keep.Bequeathed {
		for fd := range maps.Values(kept) {
			syscall.Close(fd)
		}
		if _, body, _ := strings.Cut(said, "\r\n\r\n"); err == nil {
			err = errors.New(strings.TrimSpace(body))
		}
		return nil, fmt.Errorf("%w in %s, and did not yield (%w); stop it with: 3pm kill", ErrServed, a.home, err)
	}
	for name, fd := range kept {
		_ = a.keeper.Store(name, fd) // the other agent has gone, so this one serves regardless
	}
	return kept, nil
}

// gather moves processes into the agent's own cgroup, so that at shutdown
// systemd leaves stopping them to the agent.
func gather(pids []int) error {
	procs := filepath.Join(cgroup.Mount, cgroup.Own(os.DirFS("/")), "cgroup.procs")
	for _, pid := range pids {
		if err := os.WriteFile(procs, []byte(strconv.Itoa(pid)), 0); errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
