package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/server"
)

const (
	checkTimeout = 30 * time.Second
	// drainPatience is how long the commands in progress may hold up a
	// hand-over. What they began is carried on either way.
	drainPatience = 75 * time.Second
	// longestPause is how long callers are kept waiting for those commands at a time.
	longestPause = time.Second
	// programNotice tells a detached agent's parent what to start after a crash.
	programNotice = "PROGRAM="
)

// ErrUpdate means that a new program failed after it had replaced the old. That
// counts as a crash, so that another agent is started.
var ErrUpdate = errors.New("cannot carry on after the update")

// A succession is a request that this agent give way to another.
type succession struct {
	program string // the one to exec; empty when the caller is the successor
	caller  *net.UnixConn
}

// Vet returns the program that an update asks for, once that has shown that it
// can take over.
func (a *agent) Vet(request api.UpdateRequest) (string, error) {
	if a.foreground {
		return "", refuseSuccession()
	}
	program := cmp.Or(request.Program, a.program)
	if !filepath.IsAbs(program) {
		return "", api.Errorf(api.KindInvalid, "program must be an absolute path, not %q", program)
	}
	said, err := a.spawner.Run(checkTimeout, program, CheckCommand, strconv.Itoa(handoffVersion))
	if err == nil && !strings.HasPrefix(said, checkPassed) {
		err = errors.New("it is not a 3pm agent")
	} else if err != nil && said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	if err != nil {
		return "", updateError(program, err)
	}
	return program, nil
}

func updateError(program string, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Kind == api.KindUnavailable {
		return err // this agent does not serve on
	}
	return api.Errorf(api.KindFailed, "cannot update to %s: %v; agent %s serves on", program, err, api.Version)
}

// Succeed queues a succession, and takes over its caller's connection.
func (a *agent) Succeed(program string, caller *net.UnixConn) {
	if a.foreground {
		server.Reply(caller, a.Describe(), refuseSuccession())
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.successions = append(a.successions, succession{program, caller})
	a.succeeded.Ring()
}

// giveWay carries out the successions that were asked for. It returns only if
// this agent stays.
func (a *agent) giveWay() (err error) {
	if err := a.finishCommands(); err != nil {
		return err
	}
	a.mu.Lock()
	asked := a.successions
	a.successions = nil
	a.mu.Unlock()
	if len(asked) == 0 {
		return a.serve()
	}
	if last := asked[len(asked)-1]; last.program == "" {
		err = a.yield(last.caller)
	} else {
		err = updateError(last.program, a.update(last.program, asked))
	}
	a.log.Error(err.Error())
	for _, s := range asked {
		server.Reply(s.caller, a.Describe(), err)
	}
	return a.serve()
}

// finishCommands lets those in progress end, while later callers wait in the
// socket's backlog. If one is slow the agent answers again until it has ended, so
// that a user can look, and stop what it waits for.
func (a *agent) finishCommands() error {
	ctx, cancel := context.WithTimeout(a.stopAsked, drainPatience)
	defer cancel()
	for !a.server.Drain(longestPause) && ctx.Err() == nil {
		slow := a.server
		if err := a.serve(); err != nil {
			return err
		}
		slow.Await(ctx)
	}
	return nil
}

// update replaces the agent's program in place. It returns only if that fails.
func (a *agent) update(program string, asked []succession) error {
	h := handoff{Lineage: a.lineage, Program: program, Lock: a.lock}
	for _, s := range asked {
		fd, err := keep.Dup(s.caller)
		if err != nil {
			return err
		}
		defer syscall.Close(fd)
		h.Callers = append(h.Callers, fd)
	}
	return a.apps.Freeze(func() error {
		if a.stopAsked.Err() != nil {
			return api.Errorf(api.KindUnavailable, "the agent was asked to stop, and was not updated")
		}
		return a.kept.Lend(func(kept keep.Set) error {
			h.Kept = kept
			return h.exec(a.home, a.keeper)
		})
	})
}

// answerUpdate tells those who asked for this image that it has come.
func (a *agent) answerUpdate(h *handoff) {
	if _, detached := a.keeper.Link(); detached {
		_ = a.keeper.Notify(programNotice + a.program) // without a parent there is nobody to tell
	}
	for _, fd := range h.Callers {
		if caller, err := keep.Open(fd, "caller"); err == nil {
			server.Reply(caller, a.Describe(), nil)
		}
		syscall.Close(fd)
	}
}
