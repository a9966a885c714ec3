package spawn

import (
	"context"
	"fmt"
	"strings"
	"time"

	"threepm/agent/command"
	"threepm/agent/internal/health"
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
		health.Watch(ctx, *check, env, run, func(fault string) { report(policy.Probed{Gen: p.plan.Marker.Gen, Fault: fault}) })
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
