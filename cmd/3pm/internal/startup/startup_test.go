package startup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"threepm/agent/home"
	"threepm/policy/spec"
	"threepm/units/systemd/service"
)

// A host stands in for systemctl, over unit files in temporary folders.
type host struct {
	Systemd
	t               *testing.T
	packaged, agent string
	enabled, active bool
}

func newHost(t *testing.T) *host {
	h := &host{t: t, packaged: filepath.Join(t.TempDir(), service.Name), agent: filepath.Join(t.TempDir(), "3pm-agent")}
	h.Systemd = Systemd{UnitDir: t.TempDir(), RuntimeUnitDir: t.TempDir(), DefaultHome: home.System, Systemctl: h.systemctl}
	h.put(h.agent, "")
	h.put(h.packaged, "ExecStart="+h.agent+"\n")
	return h
}

func (h *host) put(path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) systemctl(_ context.Context, args ...string) (string, error) {
	switch args[0] {
	case "reenable", "disable":
		h.enabled = args[0] == "reenable"
	case "daemon-reload":
	case "show":
		for _, path := range []string{h.written(), h.parked(), h.packaged} {
			if text, err := os.ReadFile(path); err == nil {
				file := spec.ParseEnviron(strings.Split(string(text), "\n"))
				return fmt.Sprintf("LoadState=loaded\nFragmentPath=%s\nExecStart={ path=%s ; argv[]=x }\nEnvironment=%s\nUnitFileState=%s\nActiveState=%s\n",
					path, file["ExecStart"], file["Environment"],
					map[bool]string{true: "enabled"}[h.enabled], map[bool]string{false: "inactive"}[h.active]), nil
			}
		}
	default:
		h.t.Errorf("systemctl %v may touch running apps", args)
	}
	return "", nil
}

func (h *host) enable(dir home.Dir, want string) {
	h.t.Helper()
	if path, err := h.Enable(h.t.Context(), dir, h.agent, "/bin/3pm"); err != nil || path != want || !h.enabled {
		h.t.Fatalf("Enable(%s) = %q, %v, and enabled is %t; want %q", dir, path, err, h.enabled, want)
	}
}

func (h *host) disable(dir home.Dir, want bool) {
	h.t.Helper()
	if changed, err := h.Disable(h.t.Context(), dir); err != nil || changed != want || h.enabled {
		h.t.Fatalf("Disable(%s) = %t, %v, and enabled is %t; want %t", dir, changed, err, h.enabled, want)
	}
}

func (h *host) wantFile(want string) {
	h.t.Helper()
	if unit, err := h.Installed(h.t.Context()); err != nil || unit.Path != want {
		h.t.Fatalf("the unit's file is %q (%v), want %q", unit.Path, err, want)
	}
}

func TestThePackagedUnitIsUsedWhereItFits(t *testing.T) {
	h := newHost(t)
	h.enable(home.System, h.packaged)
	h.disable(home.System, true)
	h.disable(home.System, false)

	h.put(h.packaged, "ExecStart=/elsewhere/3pm-agent\n")
	h.enable(home.System, h.written())
}

func TestAnotherHomeGetsAUnit(t *testing.T) {
	h := newHost(t)
	h.enable("/srv/my apps", h.written())
	h.enable("/srv/my apps", h.written())
	h.disable("/srv/my apps", true)
	h.wantFile(h.packaged)
}

func TestARunningServiceKeepsItsSettings(t *testing.T) {
	h := newHost(t)
	h.enable("/srv/a", h.written())
	h.active = true
	h.disable("/srv/a", true)
	h.wantFile(h.parked())
	h.enable("/srv/a", h.written())
}

func TestAnotherHomesServiceIsLeftAlone(t *testing.T) {
	h := newHost(t)
	h.enable("/srv/a", h.written())
	_, enableErr := h.Enable(t.Context(), "/srv/b", h.agent, "/bin/3pm")
	_, disableErr := h.Disable(t.Context(), "/srv/b")
	for _, err := range []error{enableErr, disableErr} {
		if err == nil || !strings.Contains(err.Error(), "serves the home /srv/a") || !h.enabled {
			t.Errorf("got %v, and enabled is %t", err, h.enabled)
		}
	}
}

func TestAHandWrittenUnitIsNeitherReplacedNorRemoved(t *testing.T) {
	h := newHost(t)
	h.put(h.written(), "ExecStart="+h.agent+"\n")
	if _, err := h.Enable(t.Context(), "/srv/a", h.agent, "/bin/3pm"); err == nil || !strings.Contains(err.Error(), "not written by 3pm") {
		t.Errorf("got %v", err)
	}
	h.enable(home.System, h.written())
	h.disable(home.System, true)
	h.wantFile(h.written())
}

func TestAnUnreadableUnitIsNotCalledHandWritten(t *testing.T) {
	h := newHost(t)
	if err := os.Mkdir(h.written(), 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := h.Enable(t.Context(), "/srv/a", h.agent, "/bin/3pm"); !errors.Is(err, syscall.EISDIR) {
		t.Errorf("got %v, want the reason why it cannot be read", err)
	}
}

func TestAwaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	asked := 0
	s := Systemd{Systemctl: func(ctx context.Context, _ ...string) (string, error) { asked++; return "", ctx.Err() }}
	if err := s.Await(ctx); !errors.Is(err, context.Canceled) || asked != 1 {
		t.Errorf("got %v after %d tries, want the cancellation after one", err, asked)
	}
}
