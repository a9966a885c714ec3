// Package spawn owns an incarnation's processes: it starts or adopts the
// leader, signals its group, and reports what becomes of them.
package spawn

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"threepm/agent/command"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/poll"
	"threepm/agent/internal/sampler"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

// Config is what a [Spawner] works with.
type Config struct {
	RunDir  string // where the Node preload is written
	Logs    *logs.Relay
	Sampler *sampler.Sampler
	Poller  *poll.Poller
	Kept    *keep.Store
	Log     *slog.Logger
	// Unbroken says that this agent directly follows the one whose apps it adopts.
	Unbroken bool
}

// A Spawner starts incarnations. A process has one, as it takes every child's
// status. It is safe for concurrent use.
type Spawner struct {
	Config
	reaper  *reaper
	devNull *os.File
	preload preload
	signals sync.WaitGroup // those still on their way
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
func (s *Spawner) Pause() { s.reaper.pause() }

// AwaitSignals returns once every signal asked for so far has been sent.
func (s *Spawner) AwaitSignals() { s.signals.Wait() }

// Resume reports exits, those during the pause first.
func (s *Spawner) Resume() { s.reaper.resume() }

// Spawn starts an incarnation. If it fails, nothing was started.
func (s *Spawner) Spawn(plan Plan) (*Process, error) {
	if err := s.Logs.Direct(plan.Marker.ID, plan.Route); err != nil {
		return nil, err
	}
	if plan.Spec.CgroupEnforce {
		return nil, errors.New("cgroup_enforce is not available in this version")
	}
	launch, err := s.prepare(plan)
	defer launch.closeFiles()
	if err != nil {
		return nil, err
	}
	p := s.newProcess(plan)
	if launch.wantsChannel(plan.Spec) {
		if p.channel, err = launch.addChannel(); err != nil {
			return nil, err
		}
	}
	pid, err := s.exec(launch, p.exited)
	if err != nil {
		p.channel.discard()
		return nil, err
	}
	p.born(pid)
	return p, nil
}

// A launch is a program and all that it is started with.
type launch struct {
	command.Command
	dir   string
	env   spec.Env
	files []int // from descriptor 1 on; the launch owns them
}

func (s *Spawner) prepare(plan Plan) (*launch, error) {
	l := &launch{dir: plan.Spec.Cwd}
	var err error
	if l.env, l.Command, err = resolve(plan); err != nil {
		return l, err
	}
	if l.Runtime == command.Node {
		path, err := s.preload.install(s.RunDir)
		if err != nil {
			return l, err
		}
		l.Args = slices.Insert(l.Args, 1, "--require", path)
	}
	stdout, stderr, err := s.Logs.Ends(plan.Marker.ID)
	if err == nil {
		l.files = []int{stdout, stderr}
	}
	return l, err
}

// addFile passes fd to the program, and returns its number there.
func (l *launch) addFile(fd int) string {
	l.files = append(l.files, fd)
	return strconv.Itoa(len(l.files))
}

func (l *launch) closeFiles() {
	for _, fd := range l.files {
		syscall.Close(fd)
	}
}

// exec starts the program as the leader of a new session.
func (s *Spawner) exec(l *launch, exited func(policy.Exit)) (int, error) {
	attr := &syscall.ProcAttr{
		Dir:   l.dir,
		Env:   environ(l.env),
		Files: []uintptr{s.devNull.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	for _, fd := range l.files {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	for attempt := range 10 {
		pid, err := s.reaper.start(l.Path, l.Args, attr, exited)
		if err != syscall.ETXTBSY { // a deploy that is still closing the file
			return pid, execError(l.Path, err)
		}
		time.Sleep(time.Duration(attempt) * 5 * time.Millisecond)
	}
	return 0, execError(l.Path, syscall.ETXTBSY)
}

func execError(path string, err error) error {
	var remedy string
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EACCES):
		remedy = "; make it executable, or name an interpreter"
	case errors.Is(err, syscall.ENOENT):
		remedy = "; the interpreter or loader that it names is missing"
	case errors.Is(err, syscall.ENOEXEC):
		remedy = "; add a #! line, or name an interpreter"
	}
	return fmt.Errorf("cannot run %s: %w%s", path, err, remedy)
}
