package startup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"threepm/agent/home"
	"threepm/policy/spec"
	"threepm/units/systemd/service"
)

// Systemd is the system's systemd or a user's.
type Systemd struct {
	User           bool
	UnitDir        string   // where its owner's units go
	RuntimeUnitDir string   // the same, until the next boot
	DefaultHome    home.Dir // what its agent serves unless told otherwise
	Systemctl      func(ctx context.Context, args ...string) (output string, err error)
}

// Of returns the system's systemd for root, and else the account's own. It is
// for use by that account.
func Of(account *user.User) Systemd {
	if account.Uid == "0" {
		return Systemd{
			UnitDir: "/etc/systemd/system", RuntimeUnitDir: "/run/systemd/system", DefaultHome: home.System,
			Systemctl: func(ctx context.Context, args ...string) (string, error) { return run(ctx, nil, "systemctl", args...) },
		}
	}
	runtime := service.RuntimeDir(os.Geteuid())
	env := []string{"XDG_RUNTIME_DIR=" + runtime, "DBUS_SESSION_BUS_ADDRESS=unix:path=" + runtime + "/bus"}
	return Systemd{
		User: true, UnitDir: service.UserUnitDir(account.HomeDir), RuntimeUnitDir: filepath.Join(runtime, "systemd/user"),
		DefaultHome: home.Dir(filepath.Join(account.HomeDir, ".3pm")),
		Systemctl: func(ctx context.Context, args ...string) (string, error) {
			return run(ctx, env, "systemctl", append([]string{"--user"}, args...)...)
		},
	}
}

// Command spells a systemctl command on the installed service, for a person to type.
func (s Systemd) Command(verb string) string {
	if s.User {
		verb = "--user " + verb
	}
	return "systemctl " + verb + " 3pm-agent"
}

// A Unit is the installed service, with its drop-ins applied.
type Unit struct {
	Path            string
	Agent           string
	Home            home.Dir // empty if there is no such service
	Enabled, Active bool
}

// Installed describes the installed service.
func (s Systemd) Installed(ctx context.Context) (Unit, error) {
	output, err := s.Systemctl(ctx, "show", "--property=LoadState,ActiveState,UnitFileState,FragmentPath,ExecStart,Environment", service.Name)
	if err != nil {
		return Unit{}, err
	}
	shown := spec.ParseEnviron(strings.Split(output, "\n"))
	switch shown["LoadState"] {
	case "loaded":
	case "masked":
		return Unit{}, fmt.Errorf("%s is masked; allow it with: %s", service.Name, s.Command("unmask"))
	default:
		return Unit{}, nil
	}
	env, err := shellquote.Split(shown["Environment"])
	if err != nil {
		return Unit{}, fmt.Errorf("cannot read the environment of %s: %w", service.Name, err)
	}
	agent, _, _ := strings.Cut(strings.TrimPrefix(shown["ExecStart"], "{ path="), " ; argv[]=")
	return Unit{
		Path: shown["FragmentPath"], Agent: agent,
		Home:    home.Dir(filepath.Clean(cmp.Or(spec.ParseEnviron(env)[home.Variable], string(s.DefaultHome)))),
		Enabled: shown["UnitFileState"] == "enabled",
		Active:  shown["ActiveState"] != "inactive" && shown["ActiveState"] != "failed",
	}, nil
}

// run returns a program's output, or what it said about its failure.
func run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", fmt.Errorf("%s: %s", program, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	return string(output), nil
}
