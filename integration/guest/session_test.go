package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"

	"threepm/integration/guest/internal/vm"
)

// A machine is a guest, and a shell for each user who is logged in.
type machine struct {
	*vm.Guest
	shells map[string]*vm.Shell
}

// run runs a line as user, who logs in if need be.
func (m *machine) run(user, line string) (vm.Result, error) {
	if m.shells[user] == nil {
		shell, err := m.Login(user)
		if err != nil {
			return vm.Result{}, err
		}
		m.shells[user] = shell
		line = "cd ~/work 2>/dev/null; " + line
	}
	result, err := m.shells[user].Run(line)
	if err != nil {
		m.logout(user)
	}
	return result, err
}

func (m *machine) must(user, line string) error {
	result, err := m.run(user, line)
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s: exit status %d\n%s%s", line, result.Status, result.Stdout, result.Stderr)
	}
	return err
}

// copyFiles copies the small text files of a host's folder into user's current one.
func (m *machine) copyFiles(user, dir string) error {
	entries, err := os.ReadDir(dir)
	faults := []error{err}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			faults = append(faults, err, m.must(user, shellquote.Join("printf", "%s", string(text))+" >"+entry.Name()))
		}
	}
	return errors.Join(faults...)
}

func (m *machine) logout(user string) {
	if shell := m.shells[user]; shell != nil {
		shell.Logout()
		delete(m.shells, user)
	}
}

func (m *machine) logoutAll() {
	for user := range m.shells {
		m.logout(user)
	}
}

// A session is what the commands know of their script.
type session struct {
	*machine
	files string   // the script's own, on the host
	user  string   // who runs the next line
	users []string // all who have run one
}

type sessionKey struct{}

func sessionOf(ts *testscript.TestScript) *session { return ts.Value(sessionKey{}).(*session) }

func begin(env *testscript.Env, m *machine, user string) error {
	s := &session{machine: m, files: env.WorkDir}
	env.Values[sessionKey{}] = s
	env.Defer(func() { s.end(env.T().(inTurn)) })
	return s.become(user, env.Setenv)
}

func manager(user string) string {
	if user == "root" {
		return "--system"
	}
	return "--user"
}

// become makes user run the lines that follow, in a ~/work that is fresh the first time.
func (s *session) become(user string, setenv func(name, value string)) error {
	s.user = user
	if !slices.Contains(s.users, user) {
		s.users = append(s.users, user)
		if err := s.must(user, "cd && rm -rf work && cp -r /srv/apps work && cd work"); err != nil {
			return err
		}
		if err := s.copyFiles(user, s.files); err != nil {
			return err
		}
	}
	dir, err := s.run(user, "echo ~/work")
	setenv("USER", user)
	setenv("DIR", strings.TrimSpace(dir.Stdout))
	setenv("MANAGER", manager(user))
	return err
}

// end leaves the guest as the next script expects it, and explains a failure.
func (s *session) end(t inTurn) {
	for _, user := range s.users {
		if t.Failed() {
			logs, _ := s.run(user, "journalctl "+manager(user)+" --lines 40; tail ~/.3pm/agent.log /var/lib/3pm/agent.log; 3pm ls") // whichever there are
			t.Log(logs.Stdout)
		}
		if err := s.must(user, "bash /srv/apps/reset.sh "+manager(user)); err != nil {
			t.Error(err)
		}
	}
}
