package spawn

import (
	"os"
	"os/signal"
	"sync"
	"syscall"

	"threepm/policy"
)

// A reaper owns every wait in the agent. Nothing else may start a child and
// wait for it, os/exec included: the reaper would take its status.
type reaper struct {
	// turn is held while statuses are collected and passed on.
	turn sync.Mutex

	mu       sync.Mutex
	children map[int]func(policy.Exit)
	// births holds, for each fork in progress, the unknown pids reaped since it
	// began. Its child may be among them.
	births map[*birth]bool
}

type birth struct{ reaped map[int]policy.Exit }

func newReaper() *reaper {
	return &reaper{children: map[int]func(policy.Exit){}, births: map[*birth]bool{}}
}

// run collects statuses for the life of the process, those that wait already first.
func (r *reaper) run() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	for {
		r.collect()
		<-exits
	}
}

// pause returns once every status collected so far has been passed on. Until
// resume, children that exit stay zombies and keep their status.
func (r *reaper) pause()  { r.turn.Lock() }
func (r *reaper) resume() { r.turn.Unlock() }

func (r *reaper) collect() {
	r.turn.Lock()
	defer r.turn.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err == syscall.EINTR {
			continue
		}
		if pid <= 0 {
			return
		}
		if exited := r.claim(pid, exitOf(status)); exited != nil {
			exited(exitOf(status))
		}
	}
}

func (r *reaper) claim(pid int, exit policy.Exit) func(policy.Exit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	exited, known := r.children[pid]
	delete(r.children, pid)
	if !known {
		for b := range r.births {
			if b.reaped == nil {
				b.reaped = map[int]policy.Exit{}
			}
			b.reaped[pid] = exit
		}
	}
	return exited
}

// start forks and execs a child, and calls exited when it has gone: perhaps
// before start returns.
func (r *reaper) start(path string, args []string, attr *syscall.ProcAttr, exited func(policy.Exit)) (int, error) {
	b := &birth{}
	r.mu.Lock()
	r.births[b] = true
	r.mu.Unlock()

	pid, err := syscall.ForkExec(path, args, attr)

	r.mu.Lock()
	delete(r.births, b)
	exit, gone := b.reaped[pid]
	if err == nil && !gone {
		r.children[pid] = exited
	}
	r.mu.Unlock()
	if gone {
		exited(exit)
	}
	return pid, err
}

// expect is start for a child of this process's last image. It comes before run.
func (r *reaper) expect(pid int, exited func(policy.Exit)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.children[pid] = exited
}

func exitOf(status syscall.WaitStatus) policy.Exit {
	if status.Signaled() {
		return policy.Exit{Signal: status.Signal()}
	}
	return policy.Exit{Code: status.ExitStatus()}
}
