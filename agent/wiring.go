package agent

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"threepm/agent/internal/enclosure"
	"threepm/agent/internal/endings"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/listen"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/poll"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/supervisor"
	"threepm/policy"
	"threepm/procfs"
	"threepm/units/cgroup"
)

// supervise builds the supervisor and sets it going on the saved apps.
func (a *agent) supervise(found inheritance) error {
	unbroken := found.unbroken() // before anything is claimed
	period, err := samplePeriod()
	if err != nil {
		return err
	}
	bootID, err := procfs.BootID()
	if err != nil {
		return err
	}
	book, past, err := ledger.Open(a.records.Ledger(), bootID)
	if err != nil {
		return err
	}
	dead := slices.DeleteFunc(past.Lineages, func(lineage string) bool { return lineage == a.lineage })
	if err := book.Begin(bootID, append(slices.Clone(dead), a.lineage)); err != nil {
		a.log.Error("cannot record the running apps", "error", err)
	}
	poller, err := poll.New()
	if err != nil {
		return err
	}
	relay, samples := logs.New(a.records.Run(), poller, a.kept, a.log), sampler.New(period)
	if a.foreground {
		relay.Mirror(os.Stdout, os.Stderr)
	}
	sockets := listen.NewTable(a.kept)
	config := spawn.Config{
		Home: a.home, Sockets: sockets, Logs: relay, Sampler: samples, Site: enclosure.NewSite(a.log),
		Poller: poller, Kept: a.kept, Log: a.log, Unbroken: unbroken,
	}
	if a.isService() && found.occasion != supervisor.CarryingOn {
		config.Gather = gather
	}
	if a.spawner, err = spawn.New(config); err != nil {
		return err
	}
	a.apps = supervisor.New(supervisor.Config{
		Home: a.home, Lineage: a.lineage, Now: monotonicClock(), SamplePeriod: period,
		CPUs:       func() int { return cgroup.CPUs(os.DirFS("/"), runtime.NumCPU()) },
		LeaderOnly: os.Getenv("THREEPM_PROCESS_TREE") == "off", Ephemeral: a.foreground,
		Members: samples.Members,
		Spawner: realSpawner{a.spawner}, Logs: relay, Sockets: sockets, Busy: a.broom.Busy, Ledger: book, Book: endings.Book(a.records.Endings()), Log: a.log,
	})
	if err := a.apps.Restore(past.Entries, found.occasion); err != nil {
		return err
	}
	go a.spawner.Reap()
	go a.apps.Run(context.Background())
	go samples.Run(context.Background(), a.apps.Sampled)
	if len(dead) > 0 && found.handoff == nil {
		go config.Site.Sweep(dead, a.apps.Leaves())
	}
	return nil
}

func samplePeriod() (time.Duration, error) {
	const variable = "THREEPM_METRICS_INTERVAL_MS"
	text := os.Getenv(variable)
	if text == "" {
		return time.Second, nil
	}
	ms, err := strconv.ParseUint(text, 10, 31)
	if err != nil || ms == 0 {
		return 0, fmt.Errorf("%s must be a number of milliseconds above 0, not %q", variable, text)
	}
	return time.Duration(ms) * time.Millisecond, nil
}

func drawLineage() string {
	var random [8]byte
	rand.Read(random[:])
	return hex.EncodeToString(random[:])
}

// monotonicClock reads the host's clock through the runtime's, which timers follow.
func monotonicClock() func() policy.Time {
	var epoch unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &epoch) // every kernel has it
	start := time.Now()
	return func() policy.Time { return policy.Time(epoch.Nano()).Add(time.Since(start)) }
}

// realSpawner gives a spawner the supervisor's signatures.
type realSpawner struct{ *spawn.Spawner }

func (s realSpawner) Spawn(plan spawn.Plan) (supervisor.Process, error) { return s.Spawner.Spawn(plan) }

func (s realSpawner) Adopt(plan spawn.Plan, record spawn.Record) supervisor.Process {
	return s.Spawner.Adopt(plan, record)
}
