package survival

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/integration/internal/harness"
	"threepm/policy"
	"threepm/policy/spec"
)

// A rig is a detached agent in a sandbox.
type rig struct {
	harness.Sandbox
	*client.Client
	t      *testing.T
	home   home.Dir
	parent int // the agent's
	killed int // the last agent that was
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{Sandbox: harness.Sandbox{Bin: harness.Build(t), Dir: t.TempDir()}, t: t}
	r.home = home.Dir(r.Home())
	r.Client = client.New(r.home)
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
		if log, _ := os.ReadFile(r.home.AgentLog()); t.Failed() {
			t.Logf("agent.log ends:\n%s", log[max(0, len(log)-3000):])
		}
	})
	r.cli("resurrect")
	agent, err := procfs.NewProc(r.ping().PID)
	r.must(err)
	stat, err := agent.Stat()
	r.must(err)
	r.parent = stat.PPID
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// cli runs 3pm, which must succeed, and returns all that it printed.
func (r *rig) cli(args ...string) string {
	r.t.Helper()
	output, err := r.Command(r.t.Context(), "3pm", args...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("3pm %q: %v\n%s", args, err, output)
	}
	return string(output)
}

func (r *rig) ping() api.Agent {
	r.t.Helper()
	agent, err := r.Ping(r.t.Context())
	r.must(err)
	return agent
}

func (r *rig) path(name string) string { return filepath.Join(r.Dir, name) }

// settings returns those of a program that runs in the sandbox.
func (r *rig) settings(name, program string, args ...string) spec.Spec {
	s := spec.Default()
	s.Name, s.Script, s.Args, s.Cwd = name, program, args, r.Dir
	return s
}

func (r *rig) start(all ...spec.Spec) error {
	request := api.StartRequest{Shell: spec.Env{"HOME": r.Dir, "PATH": os.Getenv("PATH")}}
	for _, s := range all {
		request.Apps = append(request.Apps, api.App{Spec: s})
	}
	_, err := r.Start(r.t.Context(), request)
	return err
}

// awaitStatus returns the rows once they all have the status.
func (r *rig) awaitStatus(want policy.Status) (rows []api.Row) {
	r.t.Helper()
	r.must(harness.Await(func() (err error) {
		rows, err = r.Rows(r.t.Context())
		for _, row := range rows {
			if row.Status != want {
				return fmt.Errorf("%s (id %d) is %s, want %s", row.Name, row.ID, row.Status, want)
			}
		}
		return err
	}))
	return rows
}

// killAgent does not ask for the pid, so it also reaches an agent that is still starting.
func (r *rig) killAgent() error {
	return harness.Await(func() error {
		all, err := procfs.AllProcs()
		for _, process := range all {
			// Apps come to the parent too, but each in a session of its own.
			if stat, _ := process.Stat(); stat.PPID == r.parent && stat.Session == r.parent && process.PID != r.killed {
				r.killed = process.PID
				return syscall.Kill(process.PID, syscall.SIGKILL)
			}
		}
		return errors.Join(err, errors.New("no agent followed the last"))
	})
}

// keepUpdating has that many callers update the agent, again and again, until stop.
func (r *rig) keepUpdating(callers int) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan error)
	for range callers {
		go func() {
			for {
				_, err := r.Update(r.t.Context(), api.UpdateRequest{})
				select {
				case <-stopping:
				default:
					if err == nil {
						continue
					}
				}
				stopped <- err
				return
			}
		}()
	}
	return func() {
		r.t.Helper()
		close(stopping)
		for range callers {
			if err := <-stopped; err != nil {
				r.t.Errorf("an update failed: %v", err)
			}
		}
	}
}
