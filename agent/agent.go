// Package agent owns the agent's life as a process: the lock, start-up,
// shutdown and the hand-off to the next agent. It wires the parts together.
package agent

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/poll"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/server"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/supervisor"
	"threepm/policy"
	"threepm/procfs"
	"threepm/units/cgroup"
)

const (
	// socketName is what the API's socket is kept as. While it is kept, callers
	// wait in its backlog for whichever agent comes next.
	socketName = "api"
	// lastWords is how long an agent that exits waits for its answers to go out.
	lastWords = 2 * time.Second
)

type agent struct {
	home    home.Dir
	log     *slog.Logger
	keeper  *keep.Keeper
	kept    *keep.Store
	lineage string

	apps   *supervisor.Supervisor
	socket int
	routes http.Handler
	server *server.Server
	killed chan struct{}
}

// Run is the agent. It returns once its apps have been stopped, by SIGTERM,
// SIGINT or `3pm kill`.
func Run() error {
	// Handled, never ignored: apps would inherit an ignored signal.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGPIPE)

	a := &agent{killed: make(chan struct{}, 1)}
	if err := a.start(); err != nil {
		return err
	}
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGTERM || sig == syscall.SIGINT {
				return a.shutdown()
			}
		case <-a.killed:
			return a.shutdown()
		}
	}
}

func (a *agent) start() (err error) {
	inherited := keep.Inherit()
	if a.keeper, err = keep.FindKeeper(); err != nil {
		return err
	}
	if a.home, err = home.Find(); err != nil {
		return err
	}
	if err := a.home.Prepare(); err != nil {
		return err
	}
	_, unbroken := inherited[socketName]
	if err := lock(a.home, unbroken); err != nil {
		return err
	}
	a.log = newLogger(a.home, a.keeper)
	a.kept = keep.NewStore(a.keeper, inherited, a.log)
	occasion := supervisor.AtBoot
	if unbroken {
		occasion = supervisor.CarryingOn
	} else if takeDemand(a.home) {
		occasion = supervisor.OnDemand
	}
	if err := a.supervise(occasion); err != nil {
		return err
	}
	if err := a.listen(); err != nil {
		return err
	}
	a.kept.CloseUnclaimed()
	a.routes = server.Routes(a, a.apps)
	if err := a.serve(); err != nil {
		return err
	}
	a.log.Info("the agent is ready", "version", api.Version, "pid", os.Getpid(), "lineage", a.lineage)
	if _, detached := a.keeper.Link(); detached {
		leaveCaller(a.home)
	}
	return a.keeper.Notify("READY=1")
}

// supervise builds the supervisor and sets it going on the saved apps.
func (a *agent) supervise(occasion supervisor.Occasion) error {
	period, err := samplePeriod()
	if err != nil {
		return err
	}
	bootID, err := procfs.BootID()
	if err != nil {
		return err
	}
	book, past, err := ledger.Open(a.home.Ledger(), bootID)
	if err != nil {
		return err
	}
	a.lineage = drawLineage()
	if err := book.Begin(bootID, append(past.Lineages, a.lineage)); err != nil {
		a.log.Error("cannot record the running apps", "error", err)
	}
	poller, err := poll.New()
	if err != nil {
		return err
	}
	relay, samples := logs.New(a.home.Run(), poller, a.kept, a.log), sampler.New(period)
	spawner, err := spawn.New(spawn.Config{
		RunDir: a.home.Run(), Logs: relay, Sampler: samples, Poller: poller, Kept: a.kept, Log: a.log,
		Unbroken: occasion == supervisor.CarryingOn,
	})
	if err != nil {
		return err
	}
	a.apps = supervisor.New(supervisor.Config{
		Home: a.home, Lineage: a.lineage, Now: monotonicClock(), SamplePeriod: period,
		CPUs:       func() int { return cgroup.CPUs(os.DirFS("/"), runtime.NumCPU()) },
		LeaderOnly: os.Getenv("THREEPM_PROCESS_TREE") == "off",
		Spawner:    realSpawner{spawner}, Logs: relay, Ledger: book, Log: a.log,
	})
	if err := a.apps.Restore(past.Entries, occasion); err != nil {
		return err
	}
	go a.apps.Run(context.Background())
	go samples.Run(context.Background(), a.apps.Sampled)
	return nil
}

// listen binds the API's socket, unless the last agent's was kept.
func (a *agent) listen() error {
	var kept bool
	if a.socket, kept = a.kept.Claim(socketName); kept {
		return nil
	}
	listener, err := a.home.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if a.socket, err = keep.Dup(listener); err != nil {
		return err
	}
	a.kept.Keep(socketName, a.socket)
	return nil
}

// serve answers on a copy of the socket, so that draining leaves it open.
func (a *agent) serve() error {
	file, err := keep.Open(a.socket, a.home.Socket())
	if err != nil {
		return err
	}
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	a.server = server.Serve(listener.(*net.UnixListener), a.routes, a.log)
	return nil
}

// Describe answers a ping.
func (a *agent) Describe() api.Agent {
	return api.Agent{PID: os.Getpid(), Version: api.Version, Lineage: a.lineage}
}

// Kill stops every app, then has [Run] return.
func (a *agent) Kill() (api.Result, error) {
	result, err := a.apps.Shutdown()
	os.Remove(a.home.Socket()) // so that the next command starts an agent of its own
	select {
	case a.killed <- struct{}{}:
	default:
	}
	return result, err
}

func (a *agent) shutdown() error {
	_ = a.keeper.Notify("STOPPING=1") // the exit says as much
	if _, err := a.apps.Shutdown(); err != nil {
		a.log.Error("the last changes are lost", "error", err)
	}
	os.Remove(a.home.Socket())
	a.server.Drain(lastWords)
	a.kept.Close(socketName)
	a.log.Info("the agent has stopped")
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
