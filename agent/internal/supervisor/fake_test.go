package supervisor

import (
	"slices"
	"sync"
	"syscall"

	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/listen"
	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

// firstPID is above any pid that a kernel gives out.
const firstPID = 1 << 23

// A host is a [Spawner] of make-believe processes, which outlive a supervisor.
type host struct {
	mu        sync.Mutex
	processes []*process // in the order of their spawns
	refusal   error
	gate      chan struct{} // if set, spawns wait until it is closed
	sockets   *listen.Table
	history   []string // "+name" for each spawn, and "-name" for each first signal
}

func (h *host) Spawn(plan spawn.Plan) (Process, error) {
	h.mu.Lock()
	gate := h.gate
	h.mu.Unlock()
	if gate != nil {
		<-gate
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refusal != nil {
		return nil, h.refusal
	}
	if len(plan.Spec.Listen) > 0 { // any free port stands in for the app's
		fd, err := h.sockets.Acquire(listen.Holder{App: plan.Spec.Name, ID: plan.Marker.ID, Gen: plan.Marker.Gen}, listen.Address{HostPort: "127.0.0.1:0"})
		if err != nil {
			return nil, err
		}
		syscall.Close(fd)
	}
	h.history = append(h.history, "+"+plan.Spec.Name)
	leader := procfs.Identity{PID: firstPID + len(h.processes)}
	p := &process{host: h, plan: plan, record: spawn.Record{Lineage: plan.Marker.Lineage, Gen: plan.Marker.Gen, Leader: leader}}
	h.processes = append(h.processes, p)
	return p, nil
}

func (h *host) Adopt(_ spawn.Plan, record spawn.Record) Process {
	for _, p := range h.spawned() {
		if p.record == record {
			return p
		}
	}
	return &process{record: record, exit: &policy.Exit{Unknown: true}}
}

func (*host) Pause()        {}
func (*host) Resume()       {}
func (*host) AwaitSignals() {}

func (h *host) spawned() []*process {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.processes)
}

func (h *host) refuse(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refusal = err
}

// stall holds up spawns until release is called.
func (h *host) stall() (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	gate := make(chan struct{})
	h.gate = gate
	return func() { close(gate) }
}

// A process dies of any signal or, if its first argument is "stubborn", only of SIGKILL.
type process struct {
	host   *host
	plan   spawn.Plan
	record spawn.Record

	mu      sync.Mutex
	report  func(policy.Event)
	exit    *policy.Exit
	signals []syscall.Signal
}

func (p *process) Record() spawn.Record          { return p.record }
func (*process) Enclosure() *enclosure.Enclosure { return nil }
func (*process) Tell(policy.Word)                {}
func (*process) Track(*spec.Spec)                {}
func (*process) Stderr() []string                { return []string{"last words"} }

func (p *process) Watch(report func(policy.Event)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report = report
	p.reportEnd()
}

func (p *process) Signal(signal syscall.Signal) {
	p.mu.Lock()
	p.signals = append(p.signals, signal)
	first := len(p.signals) == 1 && p.exit == nil
	p.mu.Unlock()
	if first {
		p.host.mu.Lock()
		p.host.history = append(p.host.history, "-"+p.plan.Spec.Name)
		p.host.mu.Unlock()
	}
	if signal == syscall.SIGKILL || p.plan.Spec.Args.String() != "stubborn" {
		p.end(policy.Exit{Signal: signal})
	}
}

func (p *process) Exit() (policy.Exit, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exit == nil {
		return policy.Exit{}, false
	}
	return *p.exit, true
}

func (p *process) received() []syscall.Signal {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.signals)
}

func (p *process) sayReady() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report(policy.Ready{Gen: p.record.Gen})
}

func (p *process) end(exit policy.Exit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exit == nil {
		p.exit = &exit
		p.reportEnd()
	}
}

func (p *process) reportEnd() {
	if p.exit != nil && p.report != nil {
		p.report(policy.Exited{Gen: p.record.Gen, Exit: *p.exit})
		p.report(policy.Vacated{Gen: p.record.Gen})
	}
}
