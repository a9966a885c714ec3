// Package supervisor owns the apps and their rows. It feeds events to the
// policy and carries out the effects.
//
// One goroutine, the loop, holds all of that state and never waits for I/O.
// Commands run on their callers' goroutines and visit the loop through its
// mailbox; spawns, saves and log lines have goroutines of their own.
package supervisor

import (
	"context"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"threepm/agent/home"
	"threepm/agent/internal/bell"
	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/endings"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/listen"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

// Config is what a [Supervisor] works with.
type Config struct {
	Home    home.Dir
	Lineage string
	Now     func() policy.Time
	CPUs    func() int
	// Busy, if set, hears whenever a row changes its status.
	Busy func()
	// SamplePeriod is the sampler's, which sets the guards' settle margin.
	SamplePeriod time.Duration
	// LeaderOnly has the guards of every app judge its leader alone.
	LeaderOnly bool
	// Ephemeral keeps the list in memory alone: the home's is neither read nor written.
	Ephemeral bool

	// Members lists a tree as it is now. It may block.
	Members func(procfs.Marker) []sampler.Member

	Spawner Spawner
	Logs    *logs.Relay
	Sockets *listen.Table
	Ledger  *ledger.Ledger
	Book    endings.Book
	Log     *slog.Logger
}

// A Spawner starts and adopts incarnations, as [spawn.Spawner] does.
type Spawner interface {
	Spawn(spawn.Plan) (Process, error)
	Adopt(spawn.Plan, spawn.Record) Process
	Pause()
	Resume()
	AwaitSignals()
}

// A Process is a running incarnation, as [spawn.Process] is.
type Process interface {
	Record() spawn.Record
	Watch(report func(policy.Event))
	Signal(syscall.Signal)
	Tell(policy.Word)
	Track(*spec.Spec)
	Exit() (exit policy.Exit, gone bool)
	Stderr() []string
	Enclosure() *enclosure.Enclosure
}

// A Supervisor runs apps. Its exported methods are safe for concurrent use,
// and need [Supervisor.Run].
type Supervisor struct {
	Config
	loop   *mailbox
	herald *mailbox // writes the log, which may block
	chores *mailbox // does the work on files and sockets that must keep its order
	scribe *mailbox // keeps the book of endings
	saver  saver
	// stirred rings when a row has changed its status.
	stirred bell.Bell

	// The rest belongs to the loop.
	apps    []*app // in the order that they were added
	rows    map[int]*row
	nextID  int
	spawns  spawnQueue
	feed    feed
	closing bool
	// triggers restart apps when files change or schedules come round.
	triggers triggers
	// strays says that apps run which a damaged list has lost. Their ids stay taken.
	strays bool
	// revision counts the changes to what is saved.
	revision uint64
	// notices wait for the next command, which tells the user.
	notices []string
}

// New returns a supervisor with no apps.
func New(config Config) *Supervisor {
	return &Supervisor{
		Config:  config,
		loop:    newMailbox(),
		scribe:  newMailbox(),
		herald:  newMailbox(),
		chores:  newMailbox(),
		saver:   saver{wake: bell.New()},
		stirred: bell.New(),
		rows:    map[int]*row{},
	}
}

// Run supervises until ctx ends. It stops no app: see [Supervisor.Shutdown].
func (s *Supervisor) Run(ctx context.Context) {
	var helpers sync.WaitGroup
	helpers.Go(func() { s.herald.run(ctx) })
	helpers.Go(func() { s.chores.run(ctx) })
	helpers.Go(func() { s.scribe.run(ctx) })
	helpers.Go(func() { s.keepSaved(ctx) })
	helpers.Go(func() { s.Ledger.Changed().Answer(ctx, s.flushLedger) })
	s.loop.run(ctx)
	helpers.Wait()
}
