package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"threepm/agent/home"
	"threepm/integration/internal/harness"
)

func TestScripts(t *testing.T) {
	bin := harness.Build(t)
	testscript.Run(t, testscript.Params{
		Dir:                "testdata/script",
		Setup:              func(env *testscript.Env) error { return setUp(env, bin) },
		Cmds:               commands(),
		Condition:          condition,
		RequireUniqueNames: true,
	})
}

// A session is what the commands know of their script.
type session struct {
	harness.Sandbox
	t testscript.T
}

type sessionKey struct{}

func sessionOf(ts *testscript.TestScript) session { return ts.Value(sessionKey{}).(session) }

func setUp(env *testscript.Env, bin string) error {
	s := session{harness.Sandbox{Bin: bin, Dir: env.WorkDir}, env.T()}
	env.Values[sessionKey{}] = s
	env.Vars = append(env.Vars, s.Environ()...)
	env.Defer(s.end)
	return errors.Join(
		os.CopyFS(filepath.Join(s.Dir, "apps"), os.DirFS("testdata/apps")),
		os.CopyFS(filepath.Join(s.Dir, "examples"), os.DirFS("../docs/examples")),
	)
}

func (s session) end() {
	err := s.Close()
	if log, err := os.ReadFile(home.Dir(s.Home()).AgentLog()); err == nil {
		s.t.Log("agent.log:\n" + string(log))
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func condition(name string) (bool, error) {
	switch name {
	case "cgroup2":
		_, err := os.Stat("/sys/fs/cgroup/cgroup.controllers")
		return err == nil && !harness.Portable(), nil
	case "exitinfo":
		return harness.KernelKeepsExits(), nil
	case "pidns":
		err := exec.Command("unshare", "--pid", "--fork", "--mount-proc", "true").Run()
		if err != nil && os.Getenv("CI") == "true" {
			return false, fmt.Errorf("CI must allow unshare --pid: %w", err)
		}
		return err == nil, nil
	case "portable":
		return harness.Portable(), nil
	case "root":
		return os.Geteuid() == 0, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}
