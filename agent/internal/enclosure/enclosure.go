package enclosure

import (
	"context"
	"sync/atomic"
	"syscall"
	"time"

	"threepm/policy/spec"
	"threepm/units/cgroup"
	"threepm/units/systemd"
)

// How long systemd gets. A respawn or a shutdown may be waiting for a removal.
const (
	admitTimeout  = 30 * time.Second
	removeTimeout = 5 * time.Second
)

// An Enclosure is the leaf or scope of one incarnation. It holds no descriptor.
// Once Admit has returned, it is safe for concurrent use.
type Enclosure struct {
	site      *Site
	name      cgroup.Name
	spec      *spec.Spec // as spawned
	group     cgroup.Group
	gpuWall   error
	cpuCapped atomic.Bool
}

func (e *Enclosure) isScope() bool { return e.site.manager != nil }

func (e *Enclosure) scope() systemd.Scope { return systemd.Scope{Name: e.name} }

func (e *Enclosure) readBack() { e.cpuCapped.Store(e.group.Limits().CPUPercent > 0) }

// Procs returns the file that the process must write "0" to before its exec,
// or "" for a scope, which [Enclosure.Admit] moves it into.
func (e *Enclosure) Procs() string {
	if e.isScope() {
		return ""
	}
	return e.group.Procs()
}

// Admit starts the scope around pid, which must wait before its exec, and reads
// the limits back. A leaf needs nothing. After an error, end pid and discard.
func (e *Enclosure) Admit(pid int) error {
	if !e.isScope() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), admitTimeout)
	defer cancel()
	group, err := e.site.manager.StartScope(ctx, e.scope(), pid, systemd.ScopeOptions{
		Limits:      limitsOf(e.spec),
		KillSignal:  syscall.Signal(e.spec.KillSignal),
		KillTimeout: e.spec.KillTimeout.Std(),
	})
	if err != nil {
		return err
	}
	e.group = group
	e.readBack()
	return nil
}

// Discard removes the enclosure of a spawn that failed. The process that failed
// may still be on its way out.
func (e *Enclosure) Discard() {
	if e.isScope() || e.group.Discard() != nil {
		e.remove()
	}
}

// Cleanup kills the members and removes the enclosure, and then the empty ones
// of the row's earlier incarnations. It blocks, for a few seconds at worst.
func (e *Enclosure) Cleanup() {
	e.remove()
	e.site.sweep(func(name cgroup.Name, _ cgroup.Group) bool { return name.Precedes(e.name) })
}

func (e *Enclosure) remove() {
	e.site.report(e.group.Kill())
	if e.isScope() {
		e.site.report(e.site.removeScope(e.scope()))
	} else {
		e.site.report(e.group.Remove())
	}
}

// Relimit changes or lifts the limits of the running incarnation.
func (e *Enclosure) Relimit(s *spec.Spec) error {
	defer e.readBack()
	if e.isScope() {
		return e.site.manager.RelimitScope(context.Background(), e.scope(), e.group, limitsOf(s))
	}
	return e.site.leaves.Relimit(e.group, limitsOf(s))
}

// Path returns the cgroup's absolute path.
func (e *Enclosure) Path() string { return e.group.Path() }

// Members returns the pids inside, those in nested cgroups included.
func (e *Enclosure) Members() ([]int, error) { return e.group.Members() }

// CPUTime returns what the members, living and dead, have used.
func (e *Enclosure) CPUTime() (time.Duration, error) { return e.group.CPUTime() }

// Stats reads the kernel's counters.
func (e *Enclosure) Stats() (cgroup.Stats, error) { return e.group.Stats() }

// OOMKilled reports whether the OOM killer has taken any member. That explains
// the leader's exit only if the leader died of SIGKILL. Ask before Cleanup.
func (e *Enclosure) OOMKilled() bool { return e.site.outermost(e.group).OOMKills() > 0 }

// CPUCapped reports whether a cpu.max that was read back is in force.
func (e *Enclosure) CPUCapped() bool { return e.cpuCapped.Load() }

// GPUWall returns nil if GPU devices are blocked, and else why they are not.
func (e *Enclosure) GPUWall() error { return e.gpuWall }
