// Package spawn owns an incarnation's processes: it starts or adopts the
// leader, signals its group, and reports what becomes of them.
package spawn

import (
	"log/slog"
	"os"
	"sync"

	"threepm/agent/internal/account"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/poll"
	"threepm/agent/internal/sampler"
	"threepm/policy/spec"
	"threepm/procfs"
)

// Config is what a [Spawner] works with.
type Config struct {
	RunDir  string // where the Node preload is written
	Logs    *logs.Relay
	Sampler *sampler.Sampler
	Site    *enclosure.Site
	Poller  *poll.Poller
	Kept    *keep.Store
	Log     *slog.Logger
	// Unbroken says that this agent directly follows the one whose apps it adopts.
	Unbroken bool
	// Gather, if set, is given the members of each adopted app that has no leaf.
	Gather func(pids []int)
}

// A Spawner starts incarnations. A process has one, as it takes every child's
// status. It is safe for concurrent use.
type Spawner struct {
	Config
	reaper  *reaper
	devNull *os.File
	preload preload
	signals sync.WaitGroup // those still on their way
	// reporting is shared by the exits that were collected and are not yet reported.
	reporting sync.RWMutex
}

// A Plan describes one incarnation.
type Plan struct {
	Marker   procfs.Marker
	Instance int
	Spec     *spec.Spec
	Shell    spec.Env
	Route    logs.Route
}

// New returns a spawner that reports no exit before [Spawner.Resume].
func New(config Config) (*Spawner, error) {
	// Orphans then come to the agent, which reaps them at once. A zombie that a
	// careless init left would keep its group from ever looking empty.
	if err := BecomeSubreaper(); err != nil {
		return nil, err
	}
	devNull, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	return &Spawner{Config: config, reaper: newReaper(), devNull: devNull}, nil
}

// Pause leaves the exits of children for the next image of this process.
func (s *Spawner) Pause() {
	s.reaper.pause()
	s.reporting.Lock()
	defer s.reporting.Unlock()
}

// AwaitSignals returns once every signal asked for so far has been sent.
func (s *Spawner) AwaitSignals() { s.signals.Wait() }

// Resume reports exits, those during the pause first.
func (s *Spawner) Resume() { s.reaper.resume() }

// Spawn starts an incarnation. If it fails, nothing was started.
func (s *Spawner) Spawn(plan Plan) (*Process, error) {
	who, err := account.For(plan.Spec)
	if err != nil {
		return nil, err
	}
	if err := s.Logs.Direct(plan.Route, who); err != nil {
		return nil, err
	}
	l, err := s.prepare(plan, who)
	defer l.closeFiles()
	if err != nil {
		return nil, err
	}
	p := &Process{spawner: s, plan: plan, uid: who.UID()}
	if l.wantsChannel(plan.Spec) {
		if p.channel, err = l.addChannel(); err != nil {
			return nil, err
		}
	}
	pid, err := s.start(p, l)
	if err != nil {
		p.channel.discard()
		return nil, err
	}
	p.born(pid)
	return p, nil
}

func (s *Spawner) start(p *Process, l *launch) (pid int, err error) {
	if !p.plan.Spec.CgroupEnforce {
		return s.exec(l, environ(l.env), p.exited)
	}
	if p.enclosure, err = s.Site.Prepare(p.plan.request()); err != nil {
		return 0, err
	}
	if pid, err = s.execInside(p.enclosure, l, p.plan.Marker, p.exited); err != nil {
		p.enclosure.Discard()
	}
	return pid, err
}

func (p *Plan) request() enclosure.Request {
	return enclosure.Request{Marker: p.Marker, Instance: p.Instance, Spec: p.Spec}
}
