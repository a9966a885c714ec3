package client

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"time"

	"threepm/agent/api"
)

// Events yields every row's events from since on, until ctx ends or the loop
// breaks. It carries on across an update or a crash of the agent. An error,
// such as [ErrNoAgent] once the agent has been stopped, is the last thing yielded.
func (c *Client) Events(ctx context.Context, since time.Time) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		for {
			more, err := c.follow(ctx, &since, yield)
			if !more || ctx.Err() != nil {
				return
			}
			if !errors.Is(err, ErrInterrupted) {
				yield(api.Event{}, err)
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// follow yields the events of one connection, and says whether more are wanted.
func (c *Client) follow(ctx context.Context, since *time.Time, yield func(api.Event, error) bool) (more bool, err error) {
	query := url.Values{"since": {since.Format(time.RFC3339Nano)}}
	body, err := c.open(ctx, http.MethodGet, api.PathEvents+"?"+query.Encode(), nil)
	if err != nil {
		return true, err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var event api.Event
		if err := decoder.Decode(&event); err != nil {
			return true, interrupted(err)
		}
		if *since = event.Time; !yield(event, nil) {
			return false, nil
		}
	}
}
