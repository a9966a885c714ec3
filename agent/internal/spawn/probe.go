package spawn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"threepm/agent/command"
	"threepm/agent/internal/health"
	"threepm/agent/internal/keep"
	"threepm/policy"
	"threepm/policy/spec"
)

// probe starts the incarnation's health checks, and returns what stops them.
func (p *Process) probe(report func(policy.Event)) context.CancelFunc {
	check := p.plan.Spec.Health
	if check == nil {
		return func() {}
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		// An env_file may be gone by the time of an adoption, which is no fault of the app's.
		env, _, _ := resolve(p.plan, p.account)
		for ; env == nil; env, _, _ = resolve(p.plan, p.account) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(check.Interval.Std()):
			}
		}
		run := func(ctx context.Context, line string, timeout time.Duration) error {
			return p.runCheck(ctx, line, env, timeout)
		}
		app := health.App{Env: env, Run: run, Dial: p.dialCheck}
		health.Watch(ctx, *check, app, func(fault string) { report(policy.Probed{Gen: p.plan.Marker.Gen, Fault: fault}) })
	}()
	return stop
}

// runCheck runs a command line as the app's user, in its folder and environment.
func (p *Process) runCheck(ctx context.Context, line string, env spec.Env, timeout time.Duration) error {
	l := &launch{dir: p.plan.Spec.Cwd, account: p.account, Command: command.Command{Path: "/bin/sh", Args: []string{"sh", "-c", line}}}
	// Without the marker, it is no member of the tree and no heir of the leader.
	said, err := p.spawner.run(ctx, l, environ(env.With(spec.Env{"THREEPM_BOOT": ""})), timeout)
	if err != nil && said != "" {
		return fmt.Errorf("%w: %s", err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return err
}

// dialCheck connects a check to this very worker, where the port is one that it
// shares. Any worker might accept there, and one on standby never would.
func (p *Process) dialCheck(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	_, port, _ := net.SplitHostPort(address) // net/http made it
	shares := func(held string) bool { return strings.HasSuffix(held, ":"+port) }
	if !p.cluster || !slices.ContainsFunc(p.spawner.Sockets.Held(p.plan.Marker.ID), shares) {
		return dialer.DialContext(ctx, network, address)
	}
	near, far, err := loopbackPair(ctx)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(far)
	message := fmt.Sprintf(`{"cmd":"NODE_HANDLE","type":"net.Native","msg":{"cmd":"NODE_3PM_CHECK","port":%s}}`, port)
	if !p.channel.send(message, syscall.UnixRights(far)) {
		near.Close()
		return dialer.DialContext(ctx, network, address)
	}
	return near, nil
}

// loopbackPair returns both ends of a TCP connection. Apps expect a peer to have an address.
func loopbackPair(ctx context.Context) (near net.Conn, far int, err error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	listener, err := config.Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, 0, err
	}
	defer listener.Close()
	if near, err = new(net.Dialer).DialContext(ctx, "tcp4", listener.Addr().String()); err != nil {
		return nil, 0, err
	}
	accepted, err := listener.Accept()
	if err == nil {
		defer accepted.Close()
		if far, err = 0, errors.New("another program took the check's connection"); accepted.RemoteAddr().String() == near.LocalAddr().String() {
			far, err = keep.Dup(accepted.(*net.TCPConn))
		}
	}
	if err != nil {
		near.Close()
	}
	return near, far, err
}
