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
	return d.loop(ctx, t, disturbed)
}

// loop draws and takes messages in turn. After a signal on disturbed, the screen
// may have been resized or written on, and is drawn anew.
func (d Dashboard) loop(ctx context.Context, t *terminal, disturbed <-chan os.Signal) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	keys, news, outcomes := make(chan key), make(chan report), make(chan string)
	w := &watcher{Dashboard: d, focus: make(chan int, 1), news: news}
	t.guarded(func() { w.run(ctx) })
	t.guarded(func() {
		defer cancel() // the terminal has gone
		readKeys(t.in, func(k key) { send(ctx, keys, k) })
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
			switch k {
			case keySuspend:
				err = t.suspend()
			case keyRedraw:
				err = t.enter()
			default:
				confirmed, quit := m.press(k)
				if quit {
					return nil
				}
				if confirmed != nil {
					t.guarded(func() { send(ctx, outcomes, confirmed.carryOut(ctx, d.Agent)) })
				}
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
