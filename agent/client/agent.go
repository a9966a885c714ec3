package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"threepm/agent/home"
)

const agentProgram = "3pm-agent"

// FindAgent returns the path of 3pm-agent: beside this program, or else on PATH.
func FindAgent() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), agentProgram)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(agentProgram)
	if err != nil {
		return "", fmt.Errorf("cannot find %s beside this program or on PATH; install the two together", agentProgram)
	}
	return path, nil
}

// EnsureAgent starts an agent unless one runs. It returns what the user should
// be told about that, if anything, even with an error.
func (c *Client) EnsureAgent(ctx context.Context) (notice string, err error) {
	if err := c.probe(ctx); !errors.Is(err, ErrNoAgent) {
		return "", err
	}
	program, err := FindAgent()
	if err != nil {
		return "", err
	}
	// The launcher closes its standard error once an agent serves, and may then
	// live on as that agent's parent.
	launcher := exec.Command(program, "launch")
	launcher.Dir = "/"
	launcher.Env = append(os.Environ(), home.Variable+"="+string(c.home))
	launcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stderr, err := launcher.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := launcher.Start(); err != nil {
		return "", fmt.Errorf("cannot start the agent: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { stderr.Close() })
	said, _ := io.ReadAll(stderr) // the probe below is the verdict
	stop()
	go launcher.Wait() //nolint:errcheck // only reaps it
	if err := c.probe(ctx); err != nil {
		return launchFailure(string(said), fmt.Errorf("%w; see %s", err, c.home.AgentLog()))
	}
	return strings.TrimSpace(string(said)), nil
}

// launchFailure parts what a launcher said into its notices and its reason for
// failing, which is otherwise if it gave none.
func launchFailure(said string, otherwise error) (notice string, err error) {
	var notices, reasons []string
	for line := range strings.Lines(said) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "3pm: ") {
			notices = append(notices, line)
		} else if line != "" {
			reasons = append(reasons, line)
		}
	}
	if err = otherwise; len(reasons) > 0 {
		err = errors.New(strings.Join(reasons, "; "))
	}
	return strings.Join(notices, "\n"), fmt.Errorf("cannot start the agent: %w", err)
}

func (c *Client) probe(ctx context.Context) error {
	conn, err := dial(ctx, c.home)
	if err != nil {
		return err
	}
	return conn.Close()
}

// awaitExit returns once the agent has let go of its lock, or another serves.
func (c *Client) awaitExit(ctx context.Context) error {
	lock, err := os.Open(c.home.Lock())
	if err != nil {
		return err
	}
	defer lock.Close()
	for syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil && c.probe(ctx) != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

// HasSavedApps reports whether the home has an app list that is not known to
// be empty. It needs no agent.
func (c *Client) HasSavedApps() bool {
	data, err := os.ReadFile(c.home.Dump())
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	var dump struct{ Apps []json.RawMessage }
	return json.Unmarshal(data, &dump) != nil || len(dump.Apps) > 0
}
