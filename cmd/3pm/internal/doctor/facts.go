package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/cmd/3pm/internal/startup"
	"threepm/units/systemd"
	"threepm/units/systemd/service"
)

// agentPatience keeps an agent that hangs from hiding the other findings.
const agentPatience = 10 * time.Second

// Facts is what there is to know about the host, the user and the home.
type Facts struct {
	Home     home.Dir
	Username string
	Root     bool
	Way      systemd.Way

	Booted, Lingers bool
	Unit            startup.Unit
	UnitErr         error

	ProgramVersion string // of the installed 3pm-agent
	ProgramErr     error
	Agent          api.Agent // zero if none runs
	AgentErr       error
	SavedApps      bool
	Rows           uint64

	FreeBytes uint64
	DiskErr   error
	PipePages uint64 // a user's allowance; 0 is no limit
	OpenFiles uint64 // the agent's hard limit, or else the caller's
}

// Gather finds the facts.
func Gather(ctx context.Context, dir home.Dir, agent *client.Client) Facts {
	f := Facts{Home: dir, Root: os.Geteuid() == 0, Way: systemd.Probe(), Booted: service.Booted(), SavedApps: agent.HasSavedApps()}
	f.Username = strconv.Itoa(os.Geteuid())
	if account, err := user.Current(); err == nil && f.Booted {
		f.Username, f.Lingers = account.Username, service.Lingers(account.Username)
		f.Unit, f.UnitErr = startup.Of(account).Installed(ctx)
	}
	f.ProgramVersion, f.ProgramErr = programVersion(ctx)
	f.Agent, f.Rows, f.AgentErr = askAgent(ctx, agent)
	f.FreeBytes, f.DiskErr = freeBytes(dir.Logs(), f.Root)

	f.PipePages = pipePages()
	var files unix.Rlimit
	if fileLimitOf(f.Agent.PID, &files) != nil {
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // one's own can always be read
	}
	f.OpenFiles = files.Max
	return f
}

func programVersion(ctx context.Context) (string, error) {
	program, err := client.FindAgent()
	if err != nil {
		return "", err
	}
	version, err := exec.CommandContext(ctx, program, "--version").Output()
	return strings.TrimSpace(string(version)), err
}

func askAgent(ctx context.Context, agent *client.Client) (about api.Agent, rows uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, agentPatience)
	defer cancel()
	about, err = agent.Ping(ctx)
	if errors.Is(err, client.ErrNoAgent) {
		return about, 0, nil
	}
	if err != nil {
		return about, 0, err
	}
	summaries, err := agent.Summaries(ctx)
	return about, uint64(len(summaries)), err
}

// freeBytes returns the room on the disk that holds dir, or would.
func freeBytes(dir string, root bool) (uint64, error) {
	err := unix.Access(dir, unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) {
		return freeBytes(filepath.Dir(dir), root)
	}
	var disk unix.Statfs_t
	if err == nil {
		err = unix.Statfs(dir, &disk)
	}
	if err != nil {
		return 0, &fs.PathError{Op: "cannot write to", Path: dir, Err: err}
	}
	if root {
		return disk.Bfree * uint64(disk.Bsize), nil
	}
	return disk.Bavail * uint64(disk.Bsize), nil
}
