package tui

import (
	"context"
	"strconv"

	"threepm/agent/api"
	"threepm/agent/client"
)

// An order is a restart or a stop of one row.
type order struct {
	stop bool
	id   int
	name string
}

func (o *order) String() string {
	verb := "restart "
	if o.stop {
		verb = "stop "
	}
	return verb + strconv.Itoa(o.id) + "|" + o.name
}

// carryOut returns the outcome in words.
func (o *order) carryOut(ctx context.Context, agent *client.Client) string {
	var (
		result api.Result
		err    error
	)
	row := strconv.Itoa(o.id)
	if o.stop {
		result, err = agent.Stop(ctx, row)
	} else {
		result, err = agent.Restart(ctx, api.RestartRequest{Selection: api.Selection{Targets: []string{row}}})
	}
	switch {
	case len(result.Failures) > 0:
		return "failed: " + result.Failures[0].Message
	case err != nil:
		return "failed: " + err.Error()
	}
	return "done: " + o.String()
}
