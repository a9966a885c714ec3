package systemd

import (
	"context"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"threepm/units/cgroup"
)

const delegateCommand = `sudo mkdir -p /etc/systemd/system/user@.service.d && ` +
	`printf '[Service]\nDelegate=pids memory cpu\n' | sudo tee /etc/systemd/system/user@.service.d/3pm.conf && ` +
	`sudo systemctl daemon-reload && systemctl --user daemon-reexec`

// A Mechanism is what enforces hard limits.
type Mechanism string

// The mechanisms.
const (
	ByLeaf    Mechanism = "leaf"
	ByScope   Mechanism = "scope"
	ByNothing Mechanism = "none"
)

// A Way says how cgroup_enforce would work for this user.
type Way struct {
	Mechanism   Mechanism `json:"mechanism"`
	Why         string    `json:"why"`
	V2          bool      `json:"cgroup_v2"`
	Controllers []string  `json:"controllers"` // those that the mechanism can use
	// Problem is what keeps some or all limits from holding, and Remedy mends it.
	Problem string `json:"problem,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// Probe finds the way that enforcement would take. It changes nothing.
func Probe() Way {
	if !cgroup.Supported {
		return noWay(false, cgroup.ErrOnlyLinux.Error(), "set cgroup_enforce = false in a profile for this host")
	}
	controllers, err := cgroup.Host().Resolve()
	if err != nil {
		return noWay(false, err.Error(), "boot Linux with systemd.unified_cgroup_hierarchy=1")
	}
	if os.Geteuid() == 0 {
		if err := unix.Access(cgroup.Mount, unix.W_OK); err != nil {
			return noWay(true, cgroup.Mount+": "+err.Error(), cgroup.ContainerRemedy)
		}
		way := Way{Mechanism: ByLeaf, Why: "root makes leaves under " + cgroup.Base, V2: true, Controllers: controllers}
		return way.lacking(cgroup.EnableController)
	}
	manager := User()
	defer manager.Close()
	if err := manager.Connect(context.Background()); err != nil {
		return noWay(true, "this user is not root and has no systemd of its own running", lingerCommand())
	}
	way := Way{Mechanism: ByScope, Why: "this user is not root, so its own systemd makes a scope for each app", V2: true}
	way.Controllers, _ = userGroup().Controllers() // unreadable is as good as none
	return way.lacking(func(controller string) string {
		if !slices.Contains(controllers, controller) {
			return cgroup.EnableController(controller)
		}
		return delegateCommand
	})
}

func noWay(v2 bool, why, remedy string) Way {
	return Way{Mechanism: ByNothing, Why: why, V2: v2, Problem: "apps with cgroup_enforce cannot start", Remedy: remedy}
}

// lacking notes the controllers that limits need and the way does not have.
func (w Way) lacking(remedy func(controller string) string) Way {
	missing := slices.DeleteFunc([]string{"cpu", "memory"}, func(c string) bool { return slices.Contains(w.Controllers, c) })
	if len(missing) > 0 {
		w.Problem = "no controller for " + strings.Join(missing, " or ") + " limits"
		w.Remedy = remedy(missing[0])
	}
	return w
}

func lingerCommand() string {
	name := strconv.Itoa(os.Geteuid())
	if account, err := user.LookupId(name); err == nil {
		name = shellquote.Join(account.Username)
	}
	return "sudo loginctl enable-linger " + name
}
