package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"

	"github.com/spf13/cobra"

	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/cmd/3pm/internal/render"
	"threepm/cmd/3pm/internal/startup"
	"threepm/units/systemd/service"
)

func (p *program) startupCommand() *cobra.Command {
	return p.bootCommand(&cobra.Command{
		Use:   "startup [systemd]",
		Short: "Bring back the apps at every boot",
		Long: `Enable the agent's service: the system's for root, and else the user's own, with
linger. The packaged unit is used where it fits; otherwise one is written.
Running apps are left alone.`,
		Example: `  3pm startup
  sudo 3pm startup --user deploy`,
	}, startup.Linger, p.startup)
}

func (p *program) unstartupCommand() *cobra.Command {
	return p.bootCommand(&cobra.Command{
		Use:   "unstartup [systemd]",
		Short: "Start nothing at boot",
		Long: `Disable the agent's service, and remove its unit if "3pm startup" wrote it.
Running apps are left alone, and so is linger, which they may depend on.`,
		Example: `  3pm unstartup
  sudo 3pm unstartup --user deploy`,
	}, func(context.Context, *user.User) error { return nil }, p.unstartup)
}

// bootCommand completes a command that acts on one user's service. For a user
// other than root, prepare comes first, with the caller's rights.
func (p *program) bootCommand(cmd *cobra.Command,
	prepare func(context.Context, *user.User) error, act func(context.Context, startup.Systemd, home.Dir) error,
) *cobra.Command {
	name := cmd.Flags().StringP("user", "u", "", "as root, act for the user with this `name`")
	homePath := cmd.Flags().String("hp", "", "the user's home `folder`, which holds .3pm")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if len(args) > 1 || len(args) == 1 && args[0] != "systemd" {
			return misusef("%s knows only systemd, but got %q; have another init system run 3pm-agent", cmd.Name(), args[len(args)-1])
		}
		account, other, err := findAccount(*name)
		if err != nil {
			return err
		}
		dir, err := bootHome(account, other, *homePath)
		if err != nil {
			return err
		}
		if !service.Booted() {
			return errors.New("systemd does not run this host; have its init system run 3pm-agent, which stays in the foreground")
		}
		if account.Uid != "0" {
			if err := prepare(ctx, account); err != nil {
				return err
			}
		}
		if other {
			return p.runAs(ctx, account, dir, cmd.Name())
		}
		return act(ctx, startup.Of(account), dir)
	}
	return cmd
}

// findAccount returns the named user, or else the caller.
func findAccount(name string) (account *user.User, other bool, err error) {
	self, err := user.Current()
	if err != nil || name == "" || name == self.Username {
		return self, false, err
	}
	if self.Uid != "0" {
		return nil, false, fmt.Errorf("only root can act for the user %s; run this with sudo", name)
	}
	if account, err = user.Lookup(name); err != nil {
		return nil, false, fmt.Errorf("%w; create the user, or run this command as them", err)
	}
	return account, account.Uid != self.Uid, nil
}

// bootHome returns the home that the account's service is to serve.
func bootHome(account *user.User, other bool, homePath string) (home.Dir, error) {
	switch {
	case os.Getenv(home.Variable) != "", account.Uid == "0", !other && homePath == "":
		return home.Find()
	case homePath == "":
		homePath = account.HomeDir
	}
	dir, err := filepath.Abs(filepath.Join(homePath, ".3pm"))
	return home.Dir(dir), err
}

func (p *program) runAs(ctx context.Context, account *user.User, dir home.Dir, command string) error {
	cmd, err := startup.As(ctx, account, []string{home.Variable + "=" + string(dir)}, command)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = p.stdout, p.stderr
	err = cmd.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return errReported
	}
	return err
}

func (p *program) startup(ctx context.Context, systemd startup.Systemd, dir home.Dir) error {
	agent, err := client.FindAgent()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := dir.Prepare(); err != nil { // better refused now than at boot
		return err
	}
	if err := systemd.Await(ctx); err != nil {
		return err
	}
	path, err := systemd.Enable(ctx, dir, agent, self)
	if err != nil {
		return err
	}
	if caller := os.Getenv("SUDO_USER"); !systemd.User && caller != "" && caller != "root" {
		p.sayf("3pm: this is for root's apps; for your own, run: sudo 3pm startup --user %s", caller)
	}
	return p.print([]byte(render.Escape(fmt.Sprintf("The apps of %s start at boot, through %s.", dir, path)) + "\n"))
}

func (p *program) unstartup(ctx context.Context, systemd startup.Systemd, dir home.Dir) error {
	changed, err := systemd.Disable(ctx, dir)
	if err != nil {
		return err
	}
	format := "The apps of %s no longer start at boot. Those that run go on running."
	if !changed {
		format = "The apps of %s were not set to start at boot."
	}
	return p.print([]byte(render.Escape(fmt.Sprintf(format, dir)) + "\n"))
}
