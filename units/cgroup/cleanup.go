package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	freezeWait = 45 * time.Millisecond
	// deathWait allows for a killed process that has gigabytes to give back.
	deathWait      = 2 * time.Second
	removeAttempts = 10
	removePause    = 20 * time.Millisecond
)

// Discard removes a leaf that nothing has run in.
func (g Group) Discard() error {
	if err := g.fs.rmdir(g.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove %s: %w", g.path, err)
	}
	return nil
}

// Kill ends every process in g and below it, and waits a while for their death.
func (g Group) Kill() error {
	return g.kill(func(pid int) { _ = syscall.Kill(pid, syscall.SIGKILL) })
}

func (g Group) kill(sigkill func(pid int)) error {
	if !g.Populated() {
		return nil
	}
	if g.write("cgroup.kill", "1") != nil { // before Linux 5.14
		g.killEach(sigkill)
	}
	if !await(deathWait, func() bool { return !g.Populated() }) {
		return fmt.Errorf("%s still has processes %v after SIGKILL", g.path, deathWait)
	}
	return nil
}

// killEach freezes the members first, so that none can fork, or exit and leave
// its pid to a stranger. A frozen process still dies of SIGKILL.
func (g Group) killEach(sigkill func(pid int)) {
	if g.write("cgroup.freeze", "1") == nil { // since Linux 5.2
		defer func() { _ = g.write("cgroup.freeze", "0") }()
		await(freezeWait, func() bool { return g.event("frozen") })
	}
	pids, _ := g.Members() // a cgroup that is gone has none
	for _, pid := range pids {
		if pid > 1 && pid != os.Getpid() {
			sigkill(pid)
		}
	}
}

// Remove removes a leaf whose members were killed, and the cgroups below it.
func (g Group) Remove() error {
	err := g.remove()
	for attempt := 1; attempt < removeAttempts && err != nil; attempt++ {
		time.Sleep(removePause)
		err = g.remove()
	}
	return err
}

func (g Group) remove() error {
	for _, below := range slices.Backward(g.nested()) {
		_ = below.Discard() // one that stays makes the leaf's own removal fail
	}
	return g.Discard()
}

// await reports whether done came true within the limit. It looks often at
// first, as a respawn may be waiting.
func await(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 200 * time.Microsecond; !done(); pause = min(2*pause, removePause) {
		left := time.Until(deadline)
		if left <= 0 {
			return false
		}
		time.Sleep(min(pause, left))
	}
	return true
}
