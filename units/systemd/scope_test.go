package systemd

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"threepm/units/cgroup"
)

func exampleScope() Scope {
	return Scope{cgroup.Name{App: "my api-2", ID: 1, Lineage: "3f9c2a17e4b80d51", Gen: 4}}
}

// userIn returns a user's manager whose sockets are in an empty directory.
func userIn(t *testing.T) (*Manager, string) {
	dir := t.TempDir()
	t.Setenv("XDG_RUNTIME_DIR", dir)
	return User(), dir
}

func TestScopeNames(t *testing.T) {
	s := exampleScope()
	const want = ".service/3pm.slice/3pm-1_0_3f9c2a17e4b80d51_g4.slice/3pm-my_api-2-1-0-3f9c2a17e4b80d51-g4.scope"
	if got := s.Group().Path(); !strings.HasSuffix(got, want) {
		t.Errorf("the scope is at %s", got)
	}
	if parsed, ok := parseSlice(s.slice()); !ok || parsed.slice() != s.slice() {
		t.Errorf("its slice reads back as %+v, %v", parsed, ok)
	}
	for _, other := range []string{"3pm-mine.slice", "app-1_0_3f9c2a17e4b80d51_g4.slice"} {
		if _, ok := parseSlice(other); ok {
			t.Errorf("%s reads as a scope's slice", other)
		}
	}
}

func TestScopesAreOrderedOnlyAgainstAServiceOfTheSameManager(t *testing.T) {
	const manager = "/user.slice/user@1000.service"
	for group, want := range map[string]string{
		manager + "/app.slice/3pm-agent.service": "3pm-agent.service",
		manager + "/app.slice/tmux.scope":        "",
		"/system.slice/3pm-agent.service":        "",
	} {
		if got := serviceAt(group, manager); got != want {
			t.Errorf("in %s: %q, want %q", group, got, want)
		}
	}
}

func TestOnlyAFractionalQuotaIsPinned(t *testing.T) {
	m, dir := userIn(t)
	file := filepath.Join(dir, "systemd/transient", exampleScope().Unit()+".d/90-3pm-quota.conf")
	for _, step := range []struct {
		percent float64
		want    string
	}{{50, ""}, {0.5, "[Scope]\nCPUQuota=0.5%\n"}, {33.333, "[Scope]\nCPUQuota=33.33%\n"}, {0, ""}} {
		err := m.pinQuota(exampleScope(), step.percent)
		if got, _ := os.ReadFile(file); err != nil || string(got) != step.want {
			t.Errorf("at %v %%: %q, %v", step.percent, got, err)
		}
	}
}

func TestWithoutSystemdTheErrorHasARemedy(t *testing.T) {
	m, _ := userIn(t)
	const want = "cgroup_enforce: /sys/fs/cgroup/3pm: permission denied — run the daemon as root or delegate /sys/fs/cgroup/3pm to this user" +
		"; without root, start this user's systemd: sudo loginctl enable-linger "
	if err := m.PrepareScope(t.Context(), exampleScope()); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestASilentBusDoesNotHoldACall(t *testing.T) {
	m, _ := userIn(t)
	silent, err := net.Listen("unix", m.bus)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := m.Connect(ctx); !errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}
