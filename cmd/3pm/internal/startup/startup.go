// Package startup owns whether an agent starts at boot: it installs and removes
// the unit that serves a home. Nothing here stops or restarts a service.
package startup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"threepm/agent/home"
	"threepm/units/systemd/service"
)

// header marks the unit files that this package may replace and remove.
const header = "# Written by `3pm startup`, and removed by `3pm unstartup`.\n" +
	"# Make changes with `systemctl edit`, which keeps them in a file of their own.\n\n"

// Enable has the home's agent, run from the two given programs, start at boot.
// It returns the path of the unit's file.
func (s Systemd) Enable(ctx context.Context, dir home.Dir, agent, cli string) (string, error) {
	unit, err := s.Installed(ctx)
	if err != nil {
		return "", err
	}
	if unit.Home != dir && (unit.Enabled || unit.Active) {
		return "", fmt.Errorf("%s already serves the home %s; to free it, run: %s", service.Name, unit.Home, s.Command("disable --now"))
	}
	if fits := unit.Home == dir && sameFile(unit.Agent, agent); !fits || unit.Path == s.parked() {
		definition := service.Definition{User: s.User, Agent: agent, CLI: cli, Env: []string{home.Variable + "=" + string(dir)}}
		if unit, err = s.write(ctx, definition); err != nil {
			return "", err
		}
		if unit.Home != dir {
			return "", fmt.Errorf("%s does not serve %s, as another file overrides %s; see: %s", service.Name, dir, s.written(), s.Command("cat"))
		}
	}
	// Unlike enable, reenable also mends a link to a file that no longer counts.
	_, err = s.Systemctl(ctx, "reenable", service.Name)
	return unit.Path, err
}

func (s Systemd) write(ctx context.Context, definition service.Definition) (Unit, error) {
	text, err := definition.File()
	if err != nil {
		return Unit{}, err
	}
	switch old, err := os.ReadFile(s.written()); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return Unit{}, err
	case !strings.HasPrefix(string(old), header):
		return Unit{}, fmt.Errorf("%s was not written by 3pm, and does not run this agent; remove it, and try again", s.written())
	}
	if err := writeUnit(s.written(), []byte(header+text)); err != nil {
		return Unit{}, err
	}
	if _, ours := readOurs(s.parked()); ours {
		os.Remove(s.parked()) // if it stays, the new file still comes first
	}
	if _, err := s.Systemctl(ctx, "daemon-reload"); err != nil {
		return Unit{}, err
	}
	return s.Installed(ctx)
}

// Disable undoes [Systemd.Enable], and reports whether there was anything to undo.
func (s Systemd) Disable(ctx context.Context, dir home.Dir) (changed bool, err error) {
	unit, err := s.Installed(ctx)
	if err != nil || unit.Home == "" {
		return false, err
	}
	text, ours := readOurs(s.written())
	if !ours && !unit.Enabled {
		return false, nil
	}
	if unit.Home != dir {
		return false, fmt.Errorf("%s serves the home %s, not %s; set %s to that one", service.Name, unit.Home, dir, home.Variable)
	}
	if _, err := s.Systemctl(ctx, "disable", service.Name); err != nil || !ours {
		return true, err
	}
	// A service that loses its file runs on with the default settings, under
	// which the agent's crash would kill the apps.
	if unit.Active {
		if err := writeUnit(s.parked(), text); err != nil {
			return true, err
		}
	}
	if err := os.Remove(s.written()); err != nil {
		return true, err
	}
	_, err = s.Systemctl(ctx, "daemon-reload")
	return true, err
}

// written is where [Systemd.Enable] puts a unit of its own.
func (s Systemd) written() string { return filepath.Join(s.UnitDir, service.Name) }

// parked is where a removed unit's file stays until the next boot.
func (s Systemd) parked() string { return filepath.Join(s.RuntimeUnitDir, service.Name) }

func readOurs(path string) (text []byte, ours bool) {
	text, err := os.ReadFile(path)
	return text, err == nil && strings.HasPrefix(string(text), header)
}

// writeUnit never leaves half a file, which systemd would run with.
func writeUnit(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := path + ".new"
	defer os.Remove(draft)
	if err := os.WriteFile(draft, text, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
