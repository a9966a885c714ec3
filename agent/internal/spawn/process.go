package spawn

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"threepm/agent/account"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/sampler"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

const (
	// vacatePoll is the longest wait between looks at a group whose leader has gone.
	vacatePoll = 20 * time.Millisecond
	// killPatience is how long members may outlast SIGKILL. One that does is
	// stuck in the kernel or not ours to signal, and must not hold up its row.
	killPatience = 5 * time.Second
)

// A Record is what the next agent needs to adopt an incarnation.
type Record struct {
	Lineage string          `json:"lineage"`
	Gen     uint64          `json:"gen"`
	Leader  procfs.Identity `json:"leader,omitzero"`
	Leaf    string          `json:"leaf,omitempty"`
	Cluster bool            `json:"cluster,omitzero"`
	// Unrecorded says that the agent died before it knew the leader or the leaf.
	Unrecorded bool `json:"-"`
}

// A Process is an incarnation's leader and its group. No method waits for I/O
// unless it says so.
type Process struct {
	spawner         *Spawner
	plan            Plan
	leader          procfs.Identity
	account         *account.Account
	adopted         bool
	cluster         bool
	enclosure       *enclosure.Enclosure // nil unless the app is enforced
	channel, notify *line                // nil when the app has none
	stopProbing     context.CancelFunc
	stderr          []string

	mu     sync.Mutex
	report func(policy.Event) // nil before Watch
	exit   *policy.Exit       // nil while the leader runs
	// disowned says that the leader's pid no longer vouches for the group.
	disowned bool
	killedAt time.Time
}

// born notes the pid of a new leader.
func (p *Process) born(pid int) {
	// This fails only for a leader that has been reaped, whose exit is on its way.
	p.leader, _ = procfs.Identify(pid)
	p.leader.PID = pid
	p.channel.keep(p.spawner.Kept, p.keptName('c'))
	p.notify.keep(p.spawner.Kept, p.keptName('n'))
	p.writePIDFile()
	if pidfd, err := openPidfd(pid); err == nil {
		// It gives the next agent the status of a leader that dies meanwhile.
		p.spawner.Kept.Deposit(p.keptName('p'), pidfd)
		syscall.Close(pidfd)
	}
}

func (p *Process) keptName(kind rune) string { return fmt.Sprintf("%c%d", kind, p.leader.PID) }

// Record returns what identifies the incarnation.
func (p *Process) Record() Record {
	record := Record{Lineage: p.plan.Marker.Lineage, Gen: p.plan.Marker.Gen, Leader: p.leader, Cluster: p.cluster}
	if p.enclosure != nil {
		record.Leaf = p.enclosure.Path()
	}
	return record
}

// Enclosure returns what the incarnation runs inside, or nil.
func (p *Process) Enclosure() *enclosure.Enclosure { return p.enclosure }

// Stderr returns the incarnation's last lines. It is valid once Vacated is reported.
func (p *Process) Stderr() []string { return p.stderr }

// Watch starts sampling, and reports the incarnation's events, the last of
// which is Vacated.
func (p *Process) Watch(report func(policy.Event)) {
	p.Track(p.plan.Spec)
	if p.adopted && p.enclosure == nil && p.spawner.Gather != nil {
		go p.gather()
	}
	p.hear(report)
	p.stopProbing = p.probe(report)
	p.mu.Lock()
	p.report = report
	exit := p.exit
	p.mu.Unlock()
	if exit != nil {
		p.finish(*exit)
	}
}

// Track has the sampler measure the tree as the spec asks.
func (p *Process) Track(s *spec.Spec) {
	target := sampler.Target{Marker: p.plan.Marker, Leader: p.leader, UID: p.account.UID(), MemoryLimit: int64(s.MaxMemoryRestart)}
	target.PSS = s.MemoryMetric == spec.MetricPSS
	if p.enclosure != nil {
		target.Leaf = p.enclosure
	}
	p.spawner.Sampler.Track(target)
}

// exited takes the leader's status, once.
func (p *Process) exited(exit policy.Exit) {
	p.mu.Lock()
	first, watched := p.exit == nil, p.report != nil
	if first {
		p.exit = &exit
	}
	p.mu.Unlock()
	if first && watched {
		p.finish(exit)
	}
}

// finish reports the exit, and then sees the rest of the incarnation off.
func (p *Process) finish(exit policy.Exit) {
	gen := p.plan.Marker.Gen
	p.spawner.reporting.RLock()
	go func() {
		p.report(policy.Exited{Gen: gen, Exit: exit, OOM: p.enclosure != nil && p.enclosure.OOMKilled()})
		p.spawner.reporting.RUnlock()
		p.stopProbing()
		for wait := 100 * time.Microsecond; p.occupied(); wait = min(2*wait, vacatePoll) {
			time.Sleep(wait)
		}
		p.spawner.Sampler.Untrack(p.plan.Marker)
		if p.enclosure != nil {
			p.enclosure.Cleanup()
		}
		p.removePIDFile()
		p.notify.unbind() // the agent may exit as soon as it hears of Vacated
		p.stderr = p.spawner.Logs.Settle(p.plan.Marker.ID)
		p.report(policy.Vacated{Gen: gen})
		p.release()
	}()
}

// occupied reports whether anything that a stop reaches is left.
func (p *Process) occupied() bool {
	p.mu.Lock()
	// The kernel gives out no pid that a group still uses, so the number is safe
	// until the group is seen empty, and never after.
	p.disowned = p.disowned || syscall.Kill(-p.leader.PID, 0) == syscall.ESRCH
	grouped, killedAt := !p.disowned, p.killedAt
	p.mu.Unlock()
	if !killedAt.IsZero() && time.Since(killedAt) > killPatience {
		p.spawner.Log.Warn("members outlived SIGKILL", "app", p.plan.Spec.Name, "group", p.leader.PID)
		return false
	}
	detached := p.detached()
	if !killedAt.IsZero() { // they may have forked since the kill
		signalEach(detached, syscall.SIGKILL)
	}
	return grouped || len(detached) > 0
}

func (p *Process) release() {
	p.channel.close(p.spawner.Kept, p.keptName('c'))
	p.notify.close(p.spawner.Kept, p.keptName('n'))
	p.spawner.Kept.Close(p.keptName('p'))
}

// Signal signals the group and, under treekill, the detached members.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.plan.Spec.Treekill {
		p.signalGroup(signal)
		return
	}
	p.spawner.signals.Go(func() {
		detached := p.detached() // first, while their parents still vouch for them
		p.signalGroup(signal)
		signalEach(detached, signal)
	})
}

func (p *Process) signalGroup(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if signal == syscall.SIGKILL && p.killedAt.IsZero() {
		p.killedAt = time.Now()
	}
	if !p.disowned {
		_ = syscall.Kill(-p.leader.PID, signal) // an empty group needs no signal
	}
}

// detached returns the members outside the group that a stop must reach. It
// reads the process table.
func (p *Process) detached() []procfs.Identity {
	if !p.plan.Spec.Treekill {
		return nil
	}
	var found []procfs.Identity
	for _, member := range p.spawner.Sampler.Members(p.plan.Marker) {
		if member.Detached {
			found = append(found, member.Identity)
		}
	}
	return found
}

func signalEach(members []procfs.Identity, signal syscall.Signal) {
	for _, member := range members {
		_ = member.Signal(signal) // one that has gone needs no signal
	}
}
