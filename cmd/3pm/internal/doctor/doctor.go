// Package doctor owns the examination of a host: what it finds, and what each
// finding means for the apps. It changes nothing and starts no agent.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"threepm/agent/api"
	"threepm/policy/spec"
	"threepm/units/systemd"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning" // some feature is missing or at risk
	Failure Status = "failure" // apps cannot be started, saved or logged
)

// A Check is one finding. Any that is not [OK] has a remedy.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// A Report is every finding.
type Report struct {
	OK          bool        `json:"ok"` // no check is a [Failure]
	Enforcement systemd.Way `json:"enforcement"`
	Checks      []Check     `json:"checks"`
}

const (
	filesPerRow  = 4
	pagesPerRow  = 2 * 16 // two pipes of the kernel's default size
	spareRows    = 100    // how many more rows a limit should leave room for
	lowDiskBytes = 500 << 20
)

// Report judges the facts.
func (f Facts) Report() Report {
	checks := []Check{
		f.cgroup(), f.enforcement(), f.systemd(), f.linger(), f.boot(), f.versions(), f.agent(), f.disk(), f.pipes(), f.files(),
	}
	failed := slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failure })
	return Report{OK: !failed, Enforcement: f.Way, Checks: checks}
}

func fine(name, format string, args ...any) Check {
	return Check{Name: name, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func (c Check) but(status Status, remedy string) Check {
	c.Status, c.Remedy = status, remedy
	return c
}

func (f Facts) cgroup() Check {
	switch {
	case !f.Way.V2:
		return fine("cgroup", "not v2").but(Warning, f.Way.Remedy)
	case len(f.Way.Controllers) == 0:
		return fine("cgroup", "v2, with no controller that this user can use").but(Warning, f.Way.Remedy)
	}
	return fine("cgroup", "v2, with the controllers %s", strings.Join(f.Way.Controllers, " "))
}

func (f Facts) enforcement() Check {
	check := fine("enforcement", "%s: %s", f.Way.Mechanism, f.Way.Why)
	if f.Way.Problem == "" {
		return check
	}
	check.Detail += "; " + f.Way.Problem
	return check.but(Warning, f.Way.Remedy)
}

func (f Facts) systemd() Check {
	if !f.Booted {
		return fine("systemd", "does not run this host, so an agent runs detached")
	}
	return fine("systemd", "runs this host")
}

func (f Facts) linger() Check {
	switch {
	case f.Root || !f.Booted:
		return fine("linger", "not needed")
	case f.Lingers:
		return fine("linger", "on")
	}
	return fine("linger", "off, so this user's services stop at logout and wait for a login").
		but(Warning, "sudo loginctl enable-linger "+shellquote.Join(f.Username))
}

func (f Facts) boot() Check {
	switch {
	case !f.Booted:
		return fine("boot", "up to this host's init system, which should run 3pm-agent")
	case !f.Root && !f.Lingers:
		return fine("boot", "apps do not start at boot, for want of linger").but(Warning, "sudo 3pm startup --user "+shellquote.Join(f.Username))
	case f.UnitErr != nil:
		return fine("boot", "%v", f.UnitErr).but(Warning, "3pm startup")
	case f.Unit.Enabled && f.Unit.Home == f.Home:
		return fine("boot", "apps start at boot, through %s", f.Unit.Path)
	case f.Unit.Enabled:
		return fine("boot", "the service starts the apps of %s, not those of %s", f.Unit.Home, f.Home).
			but(Warning, "THREEPM_HOME="+shellquote.Join(string(f.Unit.Home))+" 3pm unstartup && 3pm startup")
	}
	return fine("boot", "apps do not start at boot").but(Warning, "3pm startup")
}

func (f Facts) versions() Check {
	const remedy = "install 3pm and 3pm-agent of one version in one folder"
	if f.ProgramErr != nil {
		return fine("versions", "3pm %s; %v", api.Version, f.ProgramErr).but(Failure, remedy)
	}
	check := fine("versions", "3pm %s, 3pm-agent %s", api.Version, f.ProgramVersion)
	if f.ProgramVersion != api.Version {
		return check.but(Warning, remedy)
	}
	return check
}

func (f Facts) agent() Check {
	running := fine("agent", "pid %d, version %s, in %s", f.Agent.PID, f.Agent.Version, f.Home)
	switch {
	case errors.Is(f.AgentErr, context.DeadlineExceeded):
		return fine("agent", "the one in %s does not answer", f.Home).but(Failure, "kill -9 it: the next agent adopts its apps")
	case f.AgentErr != nil:
		return fine("agent", "%v", f.AgentErr).but(Failure, "check that THREEPM_HOME is this user's, and read the agent's log")
	case f.Agent.PID == 0 && f.SavedApps:
		return fine("agent", "none runs in %s, which has saved apps", f.Home).but(Warning, "3pm resurrect")
	case f.Agent.PID == 0:
		return fine("agent", "none runs in %s; it starts with the first app", f.Home)
	case f.ProgramErr == nil && f.Agent.Version != f.ProgramVersion:
		return running.but(Warning, "3pm update")
	}
	return running
}

func (f Facts) disk() Check {
	if f.DiskErr != nil {
		return fine("disk", "%v", f.DiskErr).but(Failure, "set THREEPM_HOME to a folder of your own")
	}
	const remedy = "free some space, or empty the logs: 3pm flush"
	check := fine("disk", "%s free for %s", spec.Size(f.FreeBytes).Rounded(), f.Home.Logs())
	switch {
	case f.FreeBytes == 0:
		return check.but(Failure, remedy)
	case f.FreeBytes < lowDiskBytes:
		return check.but(Warning, remedy)
	}
	return check
}

func (f Facts) pipes() Check {
	if f.Root || f.PipePages == 0 {
		return fine("pipes", "no limit")
	}
	check := fine("pipes", "full-size log pipes for %d rows, of which %d exist", f.PipePages/pagesPerRow, f.Rows)
	if want := (f.Rows + spareRows) * pagesPerRow; f.PipePages < want {
		return check.but(Warning, fmt.Sprintf("sudo sysctl fs.pipe-user-pages-soft=%d", 2*want))
	}
	return check
}

func (f Facts) files() Check {
	check := fine("files", "a limit of %d open files, enough for %d rows, of which %d exist", f.OpenFiles, f.OpenFiles/filesPerRow, f.Rows)
	if f.OpenFiles < (f.Rows+spareRows)*filesPerRow {
		return check.but(Warning, "raise the hard limit (ulimit -Hn) where the agent starts, or run it as a service: 3pm startup")
	}
	return check
}
