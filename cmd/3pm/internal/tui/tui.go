// Package tui owns the dashboard of 3pm monit. One loop owns what is on show.
// Keys, the agent's answers and log lines reach it as messages, so an agent that
// hangs never holds up a key.
//
// It drives the terminal itself, as every command pays for a library's init.
package tui

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/render"
	"threepm/cmd/3pm/internal/tail"
)

// A Dashboard shows the rows of one agent.
type Dashboard struct {
	Agent   *client.Client
	Targets []string // none means every row
	Screen  render.Screen
	// Log says where a row keeps one of its streams.
	Log func(row *api.Row, stderr bool) tail.Source
}

// Run takes the terminal over until the user quits or a signal says to, and
// leaves it as it was.
func (d Dashboard) Run(ctx context.Context, in, out *os.File) error {
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer cancel()
	disturbed := make(chan os.Signal, 2)
	signal.Notify(disturbed, syscall.SIGWINCH, syscall.SIGCONT)
	defer signal.Stop(disturbed)
	t, err := openTerminal(in, out)
	if err != nil {
		return err
	}
	defer t.leave()

	keys, news, outcomes := make(chan key), make(chan report), make(chan string)
	w := &watcher{Dashboard: d, focus: make(chan int, 1), news: news}
	t.guarded(func() { w.run(ctx) })
	t.guarded(func() {
		defer cancel() // the terminal has gone
		readKeys(in, func(k key) { send(ctx, keys, k) })
	})
	for m, focus := new(model), noRow; err == nil; {
		if id := m.focus(); id != focus {
			focus = id
			w.look(id)
		}
		columns, lines := t.size()
		if err := t.draw(m.view(d.Screen, columns, lines)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-disturbed:
			err = t.enter()
		case r := <-news:
			m.learn(r)
		case m.message = <-outcomes:
			w.look(focus)
		case k := <-keys:
			if k == keySuspend {
				err = t.suspend()
			} else if k == keyRedraw {
				err = t.enter()
			} else if o, quit := m.press(k); quit {
				return nil
			} else if o != nil {
				t.guarded(func() { send(ctx, outcomes, o.carryOut(ctx, d.Agent)) })
			}
		}
	}
	return err
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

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
	if row := strconv.Itoa(o.id); o.stop {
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
