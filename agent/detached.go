package agent

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"threepm/agent/home"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/tidy"
)

// The exit codes of an agent that must not be started again.
const (
	// ExitFailure is for an agent that has said why it cannot run.
	ExitFailure = 1
	// ExitServed is for one that found another serving its home.
	ExitServed = 3
)

// exitCrash is what a panic exits with.
const exitCrash = 2

// ExitCode returns the exit code of an agent that ended with err.
func ExitCode(err error) int {
	switch {
	case errors.Is(err, ErrUpdate):
		return exitCrash
	case errors.Is(err, ErrServed):
		return ExitServed
	default:
		return ExitFailure
	}
}

// crashPause keeps an agent that crashes as it starts from spinning.
const crashPause = 200 * time.Millisecond

// A parent does for a detached agent what systemd does for a service: it keeps
// the agent's descriptors, and starts the next agent after a crash.
type parent struct {
	home     home.Dir
	program  string
	kept     keep.Set
	signals  chan os.Signal
	served   bool // some agent has been ready
	stopping bool
}

func runDetached(dir home.Dir) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// The apps of a crashed agent come here, and are reaped when they exit.
	if err := spawn.BecomeSubreaper(); err != nil {
		return err
	}
	tidy.Modest(1, 50)
	p := &parent{home: dir, program: program, kept: keep.Set{}, signals: make(chan os.Signal, 8)}
	signal.Notify(p.signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	for {
		status, ready, err := p.runAgent()
		// One that fails after it was ready is an update's new program, and the old may still be there.
		crashed := status.Signaled() || status.ExitStatus() == exitCrash || ready && status.ExitStatus() == ExitFailure
		if err != nil || !crashed || p.stopping || !p.served {
			if !p.served {
				withdrawDemand(dir)
			}
			return err
		}
		if !ready {
			time.Sleep(crashPause)
		}
	}
}

// runAgent starts an agent, and returns once it has gone and all that it sent is read.
func (p *parent) runAgent() (status syscall.WaitStatus, ready bool, err error) {
	pid, link, hangUp, err := p.startAgent()
	if err != nil {
		return 0, false, err
	}
	defer link.Close()
	heard := make(chan bool)
	go func() { heard <- p.listen(link) }()
	status = p.await(pid)
	hangUp()
	return status, <-heard, nil
}

func (p *parent) startAgent() (pid int, link *net.UnixConn, hangUp func(), err error) {
	ends, err := spawn.Socketpair(linkKind)
	if err != nil {
		return 0, nil, nil, err
	}
	near := os.NewFile(uintptr(ends[0]), "link")
	defer near.Close()
	files := []uintptr{0, 1, 2, uintptr(ends[1])}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { // the caller's own service is not the agent's
		return strings.HasPrefix(entry, "LISTEN_") || strings.HasPrefix(entry, keep.LinkVariable+"=")
	})
	env = append(env, keep.BequestVariable+"=1", fmt.Sprintf("%s=%d", keep.LinkVariable, len(files)-1))
	pid, err = syscall.ForkExec(p.program, []string{p.program}, &syscall.ProcAttr{Env: env, Files: withRoom(files)})
	hangUp = giveUpEnd(ends[1])
	if err != nil {
		return 0, nil, nil, fmt.Errorf("cannot run %s: %w", p.program, err)
	}
	if p.kept.Bequeath(keep.NewKeeper(ends[0])) != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it has died or is stuck, and the next may do better
	}
	conn, err := net.FileConn(near)
	if err != nil {
		return 0, nil, nil, err
	}
	return pid, conn.(*net.UnixConn), hangUp, nil
}

// withRoom pads a child's descriptors with closed ones, so that it starts with a
// large table. Once a program has threads, Linux stalls it for 10 ms or more each
// time that table doubles: three times while the first hundred apps start.
func withRoom(files []uintptr) []uintptr {
	const room, closed = 1000, ^uintptr(0)
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur <= room {
		return files
	}
	return slices.Concat(files, slices.Repeat([]uintptr{closed}, room-len(files)))
}

// listen keeps what the agent sends until it has gone, and reports whether it was ever ready.
func (p *parent) listen(link *net.UnixConn) (ready bool) {
	for {
		state, err := p.kept.Receive(link)
		if err != nil {
			return ready
		}
		if strings.HasPrefix(state, "READY=1") && !ready {
			ready, p.served = true, true
			leaveCaller(p.home)
			time.AfterFunc(time.Second, tidy.Unmap) // a collection would cost this small heap more than it frees
		} else if program, ok := strings.CutPrefix(state, programNotice); ok {
			p.program = program
		}
	}
}

// await reaps children until the agent is among them, and passes on a request to stop.
func (p *parent) await(agent int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil) // the agent is always there to wait for
		if pid == agent {
			return status
		}
		if pid > 0 {
			continue
		}
		if sig := <-p.signals; sig == syscall.SIGTERM || sig == syscall.SIGINT {
			p.stopping = true
			_ = syscall.Kill(agent, syscall.SIGTERM) // it is ours, and not yet reaped
		}
	}
}

// leaveCaller points standard error at the agent's log. The command that
// launched the agent reads it until both processes have done so.
func leaveCaller(dir home.Dir) {
	log, err := openLog(dir.AgentLog())
	if err != nil {
		log, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0) // the caller must be let go regardless
	}
	defer log.Close()
	_ = unix.Dup2(int(log.Fd()), syscall.Stderr) // both are open
}
