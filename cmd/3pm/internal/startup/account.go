package startup

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"time"

	"threepm/units/systemd/service"
)

// managerPatience bounds the wait for a user's systemd that has just been started.
const managerPatience = 30 * time.Second

// Linger has a user's systemd run from boot to shutdown, starting now.
func Linger(ctx context.Context, account *user.User) error {
	if service.Lingers(account.Username) {
		return nil
	}
	if _, err := run(ctx, nil, "loginctl", "--no-ask-password", "enable-linger", account.Uid); err != nil {
		return fmt.Errorf("cannot keep %s's systemd running without a login: %w; run: sudo loginctl enable-linger %[1]s", account.Username, err)
	}
	return nil
}

// Await returns once the systemd answers. logind starts a user's in the background.
func (s Systemd) Await(ctx context.Context) error {
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		_, err := s.Systemctl(ctx, "show", "--property=Version")
		if err == nil || ctx.Err() != nil || time.Since(start) > managerPatience {
			return err
		}
	}
}

// As returns a command by which root runs this program as another user, whose
// systemd it starts. Root itself writes nothing in their folders, where a link
// could lead anywhere.
func As(ctx context.Context, account *user.User, env []string, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if _, err := run(ctx, nil, "systemctl", "start", "user@"+account.Uid+".service"); err != nil {
		return nil, err
	}
	become := []string{"--reuid", account.Uid, "--regid", account.Gid, "--init-groups", self}
	cmd := exec.CommandContext(ctx, "setpriv", append(become, args...)...)
	cmd.Dir = "/"
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + account.HomeDir, "USER=" + account.Username}, env...)
	return cmd, nil
}
