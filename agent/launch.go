package agent

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"threepm/agent/home"
	"threepm/agent/internal/keep"
	"threepm/procfs"
	"threepm/units/systemd"
	"threepm/units/systemd/service"
)

const (
	// systemdVariable, set to "off", keeps an agent that a command starts out of systemd.
	systemdVariable = "THREEPM_SYSTEMD"
	// servicePatience is how long a service may count as started while no agent
	// answers. That is so while the last one exits.
	servicePatience = 10 * time.Second
	servedRecheck   = 10 * time.Millisecond
)

// Launch starts an agent for a command that needs one. Once that serves, it
// closes standard error; it may then live on as the agent's parent.
func Launch() error {
	closeLeaked()
	dir, err := home.Find()
	if err != nil {
		return err
	}
	if err := dir.Prepare(); err != nil {
		return err
	}
	if err := awaitTurn(dir); err != nil || served(dir) {
		return err
	}
	if os.Getenv(systemdVariable) != "off" && service.Booted() {
		if os.Geteuid() != 0 && service.SystemAgentActive(string(home.System)) {
			fmt.Fprintf(os.Stderr, "3pm: starting an agent of your own in %s; the system's runs too, and sudo 3pm reaches that one\n", dir)
		}
		if systemdLasts() {
			err := launchService(dir)
			if err == nil {
				return nil
			}
			// If the fault is the agent's, the detached one now tells the user of it.
			fmt.Fprintf(os.Stderr, "3pm: %v; trying without systemd\n", err)
		}
	}
	if err := leaveDemand(dir); err != nil {
		return err
	}
	return runDetached(dir)
}

// awaitTurn has launchers take turns, so that of several commands the first
// starts an agent and the others find it. A turn lasts until an agent serves,
// or the launcher exits.
func awaitTurn(dir home.Dir) error {
	turn, err := os.Open(dir.Run())
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(turn.Fd()), syscall.LOCK_EX); err != nil {
		turn.Close()
		return os.NewSyscallError("flock", err)
	}
	go func() {
		defer turn.Close()
		for !served(dir) {
			time.Sleep(servedRecheck)
		}
	}()
	return nil
}

// closeLeaked closes what the caller left open, such as a deploy script's lock
// or a pipe whose end CI waits for. All that Go opens is close-on-exec.
func closeLeaked() {
	entries, _ := os.ReadDir("/dev/fd") // with no /proc the agent refuses to start anyway
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				syscall.Close(fd)
			}
		}
	}
}

// systemdLasts reports whether the user's systemd outlives their logins, or
// they have enabled the service in it even so.
func systemdLasts() bool {
	if os.Geteuid() == 0 {
		return true
	}
	account, err := user.Current()
	return err == nil && (service.Lingers(account.Username) || service.EnabledByUser(account.HomeDir))
}

// launchService returns once an agent serves the home, whoever started it.
func launchService(dir home.Dir) error {
	defer withdrawDemand(dir) // an agent that serves has looked already
	ctx := context.Background()
	manager := systemd.System()
	if os.Geteuid() != 0 {
		manager = systemd.User()
	}
	defer manager.Close()
	start, err := chooseService(ctx, manager, dir)
	if err != nil {
		return err
	}
	for began := time.Now(); !served(dir); time.Sleep(servedRecheck) {
		if err := leaveDemand(dir); err != nil {
			return err
		}
		err := start()
		switch {
		case served(dir):
			return nil
		case err != nil:
			return err
		case time.Since(began) > servicePatience:
			return fmt.Errorf("systemd has started the agent, but nothing answers in %s", dir)
		}
	}
	return nil
}

// chooseService returns the way to start the installed service if that serves
// the home, and else a transient one.
func chooseService(ctx context.Context, manager *systemd.Manager, dir home.Dir) (start func() error, err error) {
	env, installed, err := manager.Environment(ctx, service.Name)
	if err != nil {
		return nil, err
	}
	if installed && homeOf(env) == dir {
		return func() error { return manager.StartService(ctx, service.Name) }, nil
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	definition := service.Definition{
		User: os.Geteuid() != 0, Agent: program, CLI: filepath.Join(filepath.Dir(program), "3pm"), Env: serviceEnv(os.Environ(), dir),
	}
	name := service.TransientName(string(dir))
	return func() error { return manager.StartTransientService(ctx, name, definition) }, definition.Check()
}

// homeOf returns the home of a service with the given environment. It does not
// go by HOME, which is the caller's and may not be the service's.
func homeOf(env []string) home.Dir {
	for _, entry := range slices.Backward(env) {
		if dir, ok := strings.CutPrefix(entry, home.Variable+"="); ok && dir != "" {
			return home.Dir(filepath.Clean(dir))
		}
	}
	if account, err := user.Current(); err == nil && os.Geteuid() != 0 {
		return home.Dir(filepath.Join(account.HomeDir, ".3pm"))
	}
	return home.System
}

// serviceEnv returns the part of the caller's environment that sets up an agent.
func serviceEnv(environ []string, dir home.Dir) []string {
	// The caller may be an app of another agent, whose marks would make ours a member of it.
	notPassed := []string{home.Variable, keep.LinkVariable, "THREEPM_APP", "THREEPM_BOOT", "THREEPM_ID", "THREEPM_GEN"}
	env := []string{home.Variable + "=" + string(dir)}
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "THREEPM_") && !slices.Contains(notPassed, name) {
			env = append(env, entry)
		}
	}
	return env
}

// A demand tells the next agent that a command started it, by whichever route.
// It is a link to the boot's id, so that it needs no disk space and a reboot
// voids it.
func demandPath(dir home.Dir) string { return filepath.Join(dir.Run(), "on-demand") }

func leaveDemand(dir home.Dir) error {
	bootID, err := procfs.BootID()
	if err != nil {
		return err
	}
	if left, _ := os.Readlink(demandPath(dir)); left == bootID {
		return nil
	}
	withdrawDemand(dir)
	if err := os.Symlink(bootID, demandPath(dir)); !os.IsExist(err) {
		return err
	}
	return nil
}

// hasDemand reports whether a command is starting this agent.
func hasDemand(dir home.Dir) bool {
	left, err := os.Readlink(demandPath(dir))
	bootID, _ := procfs.BootID() // without one, nothing matches
	return err == nil && left == bootID
}

func takeDemand(dir home.Dir) bool {
	defer withdrawDemand(dir)
	return hasDemand(dir)
}

func withdrawDemand(dir home.Dir) { os.Remove(demandPath(dir)) }
