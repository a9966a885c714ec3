// Package agent owns the agent's life as a process: the lock, start-up,
// shutdown and the hand-off to the next agent. It wires the parts together.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/agent/internal/bell"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/server"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/supervisor"
	"threepm/agent/internal/tidy"
)

const (
	// socketName is what the API's socket is kept as. While it is kept, callers
	// wait in its backlog for whichever agent comes next.
	socketName = "api"
	// lastWords is how long an agent that exits waits for its answers to go out.
	lastWords = 2 * time.Second
	// maxThreads is how many the agent runs at once. On a wide host each more costs memory.
	maxThreads = 4
)

type agent struct {
	home    home.Dir
	records home.Dir // holds the ledger, the endings and the logs' pipes: the home, except for a runtime
	program string   // the file that it was started from, which an upgrade replaces
	lineage string
	lock    int
	socket  int
	log     *slog.Logger
	keeper  *keep.Keeper
	kept    *keep.Store
	// foreground says that this is a runtime, whose apps begin and end with it.
	foreground bool

	broom   tidy.Broom
	spawner *spawn.Spawner
	apps    *supervisor.Supervisor
	routes  http.Handler
	server  *server.Server

	stopAsked context.Context
	killed    bell.Bell
	succeeded bell.Bell // rings when there are successions

	mu          sync.Mutex
	successions []succession
}

// HelperCommand is the argument that makes the agent's program the helper that
// a spawn goes through when something must happen between fork and exec.
const HelperCommand = spawn.HelperCommand

// RunHelper is that helper. It returns only if it cannot become the app.
func RunHelper(argument string) { spawn.RunHelper(argument) }

// An inheritance is what an agent finds as it starts.
type inheritance struct {
	occasion supervisor.Occasion
	kept     keep.Set
	handoff  *handoff // nil unless this is an update
}

// newAgent readies this process to be an agent.
func newAgent() (a *agent, release func()) {
	a = &agent{killed: bell.New(), succeeded: bell.New()}
	a.stopAsked, release = signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	// Handled, not ignored: apps would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGPIPE)
	// Whatever the first caller's shell had, no app makes files that all can write.
	syscall.Umask(syscall.Umask(0o077) | 0o022)
	tidy.Modest(maxThreads, 50)
	return a, release
}

// Run is the agent. It returns once its apps have been stopped, by SIGTERM,
// SIGINT or `3pm kill`.
func Run() error {
	a, release := newAgent()
	defer release()
	updating := os.Getenv(handoffVariable) != ""
	if err := a.start(); err != nil && updating {
		return fmt.Errorf("%w: %w", ErrUpdate, err)
	} else if err != nil {
		return err
	}
	for {
		select {
		case <-a.stopAsked.Done():
			a.shutdown()
			return nil
		case <-a.killed:
			a.shutdown()
			return nil
		case <-a.succeeded:
			if err := a.giveWay(); err != nil {
				return err
			}
		}
	}
}

func (a *agent) start() error {
	found, err := a.moveIn()
	if err != nil {
		return err
	}
	a.records, a.log = a.home, newLogger(a.home, a.keeper)
	return a.open(found)
}

// open sets the agent to work in a home whose lock it holds.
func (a *agent) open(found inheritance) error {
	a.kept = keep.NewStore(a.keeper, found.kept, a.log)
	if err := a.supervise(found); err != nil {
		return err
	}
	if err := a.listen(); err != nil {
		return err
	}
	a.kept.CloseUnclaimed()
	routes := server.Routes(a, a.apps)
	a.routes = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer a.broom.Busy()
		routes.ServeHTTP(w, r)
	})
	a.broom.Busy()
	if err := a.serve(); err != nil {
		return err
	}
	a.log.Info("the agent is ready", "version", api.Version, "pid", os.Getpid(), "lineage", a.lineage)
	if _, detached := a.keeper.Link(); detached {
		leaveCaller(a.home)
	} else if a.isService() {
		go a.reportStatus()
	}
	if err := a.keeper.Notify("READY=1"); err != nil {
		a.log.Warn("cannot report readiness", "error", err)
	}
	if found.handoff != nil {
		a.answerUpdate(found.handoff)
	}
	return nil
}

func (a *agent) isService() bool {
	_, detached := a.keeper.Link()
	return a.keeper != nil && !detached
}

// moveIn makes this the one agent of its home.
func (a *agent) moveIn() (found inheritance, err error) {
	found.kept = keep.Inherit()
	if a.keeper, err = keep.FindKeeper(); err != nil {
		return found, err
	}
	if a.home, err = home.Find(); err != nil {
		return found, err
	}
	if found.handoff, err = takeHandoff(); err != nil {
		return found, err
	}
	if h := found.handoff; h != nil {
		a.program, a.lineage, a.lock = h.Program, h.Lineage, h.Lock
		return inheritance{supervisor.CarryingOn, h.Kept, h}, nil
	}
	if a.program, err = os.Executable(); err != nil {
		return found, err
	}
	if err := a.home.Prepare(); err != nil {
		return found, err
	}
	a.lineage = drawLineage()
	// Only a crash leaves the socket with the keeper.
	if _, crashed := found.kept[socketName]; crashed {
		found.occasion = supervisor.CarryingOn
	} else if a.isService() && !hasDemand(a.home) && served(a.home) { // for a command, any agent will do
		if found.kept, err = a.takeOver(); err != nil {
			return found, err
		}
	}
	if a.lock, err = lock(a.home, found.unbroken()); err != nil {
		return found, err
	}
	if takeDemand(a.home) && !found.unbroken() {
		found.occasion = supervisor.OnDemand
	}
	return found, nil
}

// unbroken reports whether this agent directly follows another.
func (i *inheritance) unbroken() bool {
	_, ok := i.kept[socketName]
	return ok
}

// listen binds the API's socket, unless the last agent's was kept.
func (a *agent) listen() error {
	var kept bool
	if a.socket, kept = a.kept.Claim(socketName); kept {
		if _, err := os.Stat(a.home.Socket()); err == nil {
			return nil
		}
		a.kept.Close(socketName) // the last agent died as it shut down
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
	return api.Agent{PID: os.Getpid(), Version: api.Version, Lineage: a.lineage, Goroutines: runtime.NumGoroutine()}
}

// Kill stops every app, then has [Run] return.
func (a *agent) Kill() (api.Result, error) {
	result, err := a.apps.Shutdown()
	os.Remove(a.home.Socket()) // so that the next command starts an agent of its own
	a.killed.Ring()
	return result, err
}

func (a *agent) shutdown() {
	_ = a.keeper.Notify("STOPPING=1") // the exit says as much
	if _, err := a.apps.Shutdown(); err != nil {
		a.log.Error("the last changes are lost", "error", err)
	}
	os.Remove(a.home.Socket())
	a.server.Drain(lastWords)
	a.kept.Close(socketName)
	a.log.Info("the agent has stopped")
}
