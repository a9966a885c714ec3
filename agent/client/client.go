// Package client is the Go client of a 3pm agent. The CLI uses it too.
//
// An error from the agent is an [*api.Error]. No method starts an agent but
// [Client.EnsureAgent].
package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"

	"threepm/agent/api"
	"threepm/agent/home"
)

var (
	// ErrNoAgent means that no agent runs in the home.
	ErrNoAgent = errors.New("no agent is running")
	// ErrInterrupted means that the agent died before it answered a command.
	ErrInterrupted = errors.New("the agent went away before it answered; see with 3pm ls whether the command took effect")

	errSilent = errors.New("the agent does not answer; see 3pm doctor")
)

// lookTimeout outlasts an update that waits for a slow command.
const lookTimeout = 90 * time.Second

// A Client talks to the agent of one home. It is safe for concurrent use.
type Client struct {
	// OnOtherVersion, if set, is called with the version of an agent that answers
	// and is not of this package's.
	OnOtherVersion func(version string)

	home home.Dir
}

// New returns a client for the agent in dir. It does not connect yet.
func New(dir home.Dir) *Client { return &Client{home: dir} }

func dial(ctx context.Context, dir home.Dir) (net.Conn, error) {
	conn, err := dir.Dial(ctx)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w in %s", ErrNoAgent, dir)
	case errors.Is(err, fs.ErrPermission):
		return nil, notYours(dir)
	}
	return nil, err
}

func notYours(dir home.Dir) error {
	return fmt.Errorf("%w: the agent in %s belongs to another user; run 3pm as that user or as root", fs.ErrPermission, dir)
}

// admitted reports whether the agent would serve this user. On others it hangs up.
func admitted(dir home.Dir) bool {
	info, err := os.Stat(dir.Socket())
	return err != nil || os.Geteuid() == 0 || int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// Ping describes the agent.
func (c *Client) Ping(ctx context.Context) (api.Agent, error) {
	return get[api.Agent](ctx, c, api.PathPing, nil)
}

// Summaries lists the targeted rows in brief; with no target, all of them.
func (c *Client) Summaries(ctx context.Context, targets ...string) ([]api.Summary, error) {
	return get[[]api.Summary](ctx, c, api.PathSummaries, targets)
}

// Rows lists the targeted rows in full; with no target, all of them.
func (c *Client) Rows(ctx context.Context, targets ...string) ([]api.Row, error) {
	return get[[]api.Row](ctx, c, api.PathRows, targets)
}

// Apps lists the apps of the targeted rows, with the values of their env setting.
func (c *Client) Apps(ctx context.Context, targets ...string) ([]api.App, error) {
	return get[[]api.App](ctx, c, api.PathApps, targets)
}

// Env returns the whole environment of each targeted row.
func (c *Client) Env(ctx context.Context, targets ...string) ([]api.Environment, error) {
	return get[[]api.Environment](ctx, c, api.PathEnv, targets)
}

// Shells returns the lowest layer of each targeted row's environment: that of whoever started it.
func (c *Client) Shells(ctx context.Context, targets ...string) ([]api.Environment, error) {
	return get[[]api.Environment](ctx, c, api.PathShells, targets)
}

// Endings lists the last 20 endings of each targeted app, oldest first.
func (c *Client) Endings(ctx context.Context, targets ...string) ([]api.Ending, error) {
	return get[[]api.Ending](ctx, c, api.PathEndings, targets)
}

// History returns up to an hour of each targeted row's usage.
func (c *Client) History(ctx context.Context, targets ...string) ([]api.History, error) {
	return get[[]api.History](ctx, c, api.PathHistory, targets)
}

// Start adds or replaces apps and starts them. As with every command, the
// result says what was done even when there is an error.
func (c *Client) Start(ctx context.Context, request api.StartRequest) (api.Result, error) {
	return c.post(ctx, api.PathStart, request)
}

// Restart restarts rows, and starts those that do not run.
func (c *Client) Restart(ctx context.Context, request api.RestartRequest) (api.Result, error) {
	return c.post(ctx, api.PathRestart, request)
}

// Limit changes the limits of running apps.
func (c *Client) Limit(ctx context.Context, request api.LimitRequest) (api.Result, error) {
	return c.post(ctx, api.PathLimit, request)
}

// Scale changes how many rows an app has.
func (c *Client) Scale(ctx context.Context, request api.ScaleRequest) (api.Result, error) {
	return c.post(ctx, api.PathScale, request)
}

// Signal sends a signal to rows' leaders.
func (c *Client) Signal(ctx context.Context, request api.SignalRequest) (api.Result, error) {
	return c.post(ctx, api.PathSignal, request)
}

// Stop stops rows and returns when their processes are gone.
func (c *Client) Stop(ctx context.Context, targets ...string) (api.Result, error) {
	return c.post(ctx, api.PathStop, api.Selection{Targets: targets})
}

// Delete stops rows and removes them from the list.
func (c *Client) Delete(ctx context.Context, targets ...string) (api.Result, error) {
	return c.post(ctx, api.PathDelete, api.Selection{Targets: targets})
}

// Reset clears rows' restart counters.
func (c *Client) Reset(ctx context.Context, targets ...string) (api.Result, error) {
	return c.post(ctx, api.PathReset, api.Selection{Targets: targets})
}

// Save keeps a snapshot of the app list for [Client.Resurrect].
func (c *Client) Save(ctx context.Context) (api.Result, error) {
	return c.post(ctx, api.PathSave, nil)
}

// Resurrect restores the snapshot's missing apps and starts every wanted row.
func (c *Client) Resurrect(ctx context.Context) (api.Result, error) {
	return c.post(ctx, api.PathResurrect, nil)
}

// Flush empties rows' log files.
func (c *Client) Flush(ctx context.Context, targets ...string) (api.Result, error) {
	return c.post(ctx, api.PathFlush, api.Selection{Targets: targets})
}

// ReloadLogs opens every running row's log files again.
func (c *Client) ReloadLogs(ctx context.Context) (api.Result, error) {
	return c.post(ctx, api.PathReloadLogs, nil)
}

// Update replaces the agent's program in place, and describes the new agent.
func (c *Client) Update(ctx context.Context, request api.UpdateRequest) (api.Agent, error) {
	var agent api.Agent
	err := c.send(ctx, api.PathUpdate, request, &agent)
	return agent, err
}

// Kill stops every app and then the agent, and returns when it has gone.
func (c *Client) Kill(ctx context.Context) (api.Result, error) {
	result, err := c.post(ctx, api.PathKill, nil)
	if err != nil {
		return result, err
	}
	return result, c.awaitExit(ctx)
}
