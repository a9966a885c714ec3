// Package spawn owns an incarnation's processes: it starts or adopts the
// leader, signals its group, and reports what becomes of them.
package spawn

import (
	"log/slog"
	"os"
	"strconv"
	"sync"

	"threepm/agent/account"
	"threepm/agent/home"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/listen"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/poll"
	"threepm/agent/internal/sampler"
	"threepm/policy/spec"
	"threepm/procfs"
)

// Config is what a [Spawner] works with.
type Config struct {
	Home    home.Dir
	Sockets *listen.Table
	Logs    *logs.Relay
	Sampler *sampler.Sampler
	Site    *enclosure.Site
	Poller  *poll.Poller
	Kept    *keep.Store
	Log     *slog.Logger
	// Unbroken says that this agent directly follows the one whose apps it adopts.
	Unbroken bool
	// Gather, if set, is given the members of each adopted app that has no leaf.
	Gather func(pids []int) error
}

// A Spawner starts incarnations. A process has one, as it takes every child's
// status. It is safe for concurrent use.
type Spawner struct {
	Config
	reaper  *reaper
	devNull *os.File
	preload preload
	signals sync.WaitGroup // those still on their way
	// reporting is shared by the exits and messages that were taken and are not yet reported.
	reporting sync.RWMutex
}

// A Plan describes one incarnation.
type Plan struct {
	Marker   procfs.Marker
	Instance int
	Spec     *spec.Spec
	Shell    spec.Env
	Route    logs.Route
	// Rows is how many the app has.
	Rows int
	// Standby has a worker listen, but not accept until it is told to.
	Standby bool
}

// New returns a spawner, which needs [Spawner.Reap].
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

// Reap collects the status of every child, and never returns.
func (s *Spawner) Reap() { s.reaper.run() }

// Pause leaves the exits of children, and what apps say, for the next image of
// this process. It returns once all that came before has been reported.
func (s *Spawner) Pause() {
	s.reaper.pause()
	s.reporting.Lock()
}

// AwaitSignals returns once every signal asked for so far has been sent.
func (s *Spawner) AwaitSignals() { s.signals.Wait() }

// Resume reports exits, those during the pause first.
func (s *Spawner) Resume() {
	s.reporting.Unlock()
	s.reaper.resume()
}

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
	p := &Process{spawner: s, plan: plan, account: who, cluster: l.cluster}
	var pid int
	if err = p.connect(l); err == nil {
		pid, err = s.start(p, l)
	}
	if err != nil {
		p.channel.discard()
		p.notify.discard()
		return nil, err
	}
	p.born(pid)
	return p, nil
}

// connect gives the launch its sockets, then its lines to the agent.
func (p *Process) connect(l *launch) (err error) {
	s := p.plan.Spec
	if !p.cluster {
		p.spawner.Sockets.Retain(p.plan.Marker.ID, p.plan.keeps) // the app may now bind them itself
		p.spawner.Sockets.CloseUnheld()
	}
	for _, address := range s.Listen {
		fd, err := p.spawner.Sockets.Acquire(p.plan.holder(), listen.Address{HostPort: address})
		if err != nil {
			return err
		}
		l.addFile(fd)
		l.env["LISTEN_FDS"] = strconv.Itoa(len(s.Listen))
	}
	if l.Node || s.WaitReady || s.ShutdownWithMessage {
		if p.channel, err = l.addChannel(); err != nil {
			return err
		}
	}
	if s.WaitReady {
		p.notify, err = l.addNotify(p.plan.Marker)
	}
	return err
}

func (p *Plan) holder() listen.Holder {
	return listen.Holder{App: p.Spec.Name, ID: p.Marker.ID, Gen: p.Marker.Gen}
}

// keeps reports whether an earlier incarnation's socket must stay for this one.
func (p *Plan) keeps(uint64) bool { return p.Standby || len(p.Spec.Listen) > 0 }

func (s *Spawner) start(p *Process, l *launch) (pid int, err error) {
	switch {
	case p.plan.Spec.CgroupEnforce:
		if p.enclosure, err = s.Site.Prepare(p.plan.request()); err != nil {
			return 0, err
		}
	case len(p.plan.Spec.Listen) == 0: // LISTEN_PID is known only after the fork
		return s.exec(l, environ(l.env), p.exited)
	}
	if pid, err = s.execByHelper(p.enclosure, l, p.plan.Marker, p.exited); err != nil && p.enclosure != nil {
		p.enclosure.Discard()
	}
	return pid, err
}

func (p *Plan) request() enclosure.Request {
	return enclosure.Request{Marker: p.Marker, Instance: p.Instance, Spec: p.Spec}
}
