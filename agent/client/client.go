// Package client is the Go client of a 3pm agent. The CLI uses it too.
//
// An error from the agent is an [*api.Error]. No method starts an agent but
// [Client.EnsureAgent].
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"

	"threepm/agent/api"
	"threepm/agent/home"
)

// ErrNoAgent means that no agent runs in the home.
var ErrNoAgent = errors.New("no agent is running")

// A Client talks to the agent of one home. It is safe for concurrent use.
type Client struct {
	home      home.Dir
	transport *http.Transport
}

// New returns a client for the agent in dir. It does not connect yet.
func New(dir home.Dir) *Client {
	return &Client{home: dir, transport: &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, dir) },
		DisableKeepAlives:  true, // a fresh connection always reaches the current agent
		DisableCompression: true,
	}}
}

func dial(ctx context.Context, dir home.Dir) (net.Conn, error) {
	conn, err := dir.Dial(ctx)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w in %s", ErrNoAgent, dir)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w: the agent in %s belongs to another user; run 3pm as that user or as root", fs.ErrPermission, dir)
	}
	return nil, err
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

// Start adds or replaces apps and starts them. As with every command, the
// result says what was done even when there is an error.
func (c *Client) Start(ctx context.Context, request api.StartRequest) (api.Result, error) {
	return c.post(ctx, api.PathStart, request)
}

// Restart restarts rows, and starts those that do not run.
func (c *Client) Restart(ctx context.Context, request api.RestartRequest) (api.Result, error) {
	return c.post(ctx, api.PathRestart, request)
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

// Kill stops every app and then the agent, and returns when it has gone.
func (c *Client) Kill(ctx context.Context) (api.Result, error) {
	result, err := c.post(ctx, api.PathKill, nil)
	if err != nil {
		return result, err
	}
	return result, c.awaitExit(ctx)
}

func get[T any](ctx context.Context, c *Client, path string, targets []string) (T, error) {
	if len(targets) > 0 {
		path += "?" + url.Values{"target": targets}.Encode()
	}
	var answer T
	err := c.call(ctx, http.MethodGet, path, nil, &answer)
	return answer, err
}

func (c *Client) post(ctx context.Context, path string, request any) (api.Result, error) {
	var result api.Result
	body, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	err = c.call(ctx, http.MethodPost, path, bytes.NewReader(body), &result)
	if failure, ok := errors.AsType[*api.Error](err); ok && failure.Result != nil {
		result = *failure.Result
	}
	return result, err
}

func (c *Client) call(ctx context.Context, method, path string, body io.Reader, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://3pm"+path, body)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return json.NewDecoder(response.Body).Decode(answer)
	}
	var failure api.Error
	if err := json.NewDecoder(response.Body).Decode(&failure); err != nil {
		return fmt.Errorf("the agent answered %s: %w", response.Status, err)
	}
	return &failure
}
