package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"threepm/agent/api"
)

func get[T any](ctx context.Context, c *Client, path string, targets []string) (T, error) {
	if len(targets) > 0 {
		path += "?" + url.Values{"target": targets}.Encode()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lookTimeout, errSilent)
	defer cancel()
	for {
		var answer T
		// Looking changes nothing, so the next agent can simply be asked again.
		if err := c.call(ctx, http.MethodGet, path, nil, &answer); !errors.Is(err, ErrInterrupted) {
			return answer, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (c *Client) post(ctx context.Context, path string, request any) (api.Result, error) {
	var result api.Result
	err := c.send(ctx, path, request, &result)
	if failure, ok := errors.AsType[*api.Error](err); ok && failure.Result != nil {
		result = *failure.Result
	}
	return result, err
}

func (c *Client) send(ctx context.Context, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, path, bytes.NewReader(body), answer)
}

func (c *Client) call(ctx context.Context, method, path string, body io.Reader, answer any) error {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Close()
	return interrupted(json.NewDecoder(response).Decode(answer))
}

// open returns the body of an answer that is a success.
func (c *Client) open(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://3pm"+path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.exchange(request)
	if err != nil {
		return nil, err
	}
	if version := response.Header.Get(api.VersionHeader); version != "" && version != api.Version && c.OnOtherVersion != nil {
		c.OnOtherVersion(version)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var failure api.Error
	if err := json.NewDecoder(response.Body).Decode(&failure); err != nil {
		return nil, fmt.Errorf("the agent answered %s: %w", response.Status, interrupted(err))
	}
	return nil, &failure
}

// exchange makes a request on a connection of its own, which always reaches the
// current agent. Closing the answer's body closes that.
func (c *Client) exchange(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	conn, err := dial(ctx, c.home)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	answer := &answerBody{conn: conn, ctx: ctx, release: context.AfterFunc(ctx, func() { conn.Close() })}
	_ = request.Write(conn) // an agent that stops reading has said why, or has gone
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		answer.Close()
		if !admitted(c.home) {
			return nil, notYours(c.home)
		}
		return nil, cmp.Or(context.Cause(ctx), interrupted(err))
	}
	answer.body, response.Body = response.Body, answer
	return response, nil
}

type answerBody struct {
	body    io.Reader
	conn    net.Conn
	ctx     context.Context
	release func() bool
}

func (a *answerBody) Read(into []byte) (int, error) {
	n, err := a.body.Read(into)
	if errors.Is(err, net.ErrClosed) {
		err = cmp.Or(context.Cause(a.ctx), err)
	}
	return n, err
}

func (a *answerBody) Close() error {
	a.release()
	return a.conn.Close()
}

// interrupted gives one name to the ways in which a connection breaks.
func interrupted(err error) error {
	for _, broken := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE, net.ErrClosed} {
		if errors.Is(err, broken) {
			return ErrInterrupted
		}
	}
	return err
}
