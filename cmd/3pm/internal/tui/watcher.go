package tui

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"threepm/agent/api"
	"threepm/agent/client"
)

const (
	lookPeriod = time.Second
	logPeriod  = 200 * time.Millisecond
	patience   = 3 * time.Second // before the figures are called old
)

// A report is all that the watcher knows. Once sent, no part of it changes.
type report struct {
	rows    []api.Summary
	trouble string // why the rows are missing or old

	// Of the row in focus.
	row     *api.Row
	history api.History
	logs    []logLine
}

// A watcher asks the agent and reads the logs. Only the row in focus is asked
// for in full, so a long list stays cheap.
type watcher struct {
	Dashboard
	focus chan int
	news  chan<- report

	latest report
	logs   logs
}

// look has the watcher turn to a row as soon as it is free. It never waits.
func (w *watcher) look(id int) {
	select {
	case <-w.focus:
	default:
	}
	w.focus <- id
}

func (w *watcher) run(ctx context.Context) {
	defer w.logs.close()
	looks, polls := time.Tick(lookPeriod), time.Tick(logPeriod)
	for id, ask := noRow, true; ; {
		if ask {
			w.ask(ctx, id)
		}
		if grew := w.logs.poll(); grew || ask {
			w.latest.logs = slices.Clone(w.logs.lines)
			send(ctx, w.news, w.latest)
		}
		select {
		case <-ctx.Done():
			return
		case id = <-w.focus:
			ask = true
		case <-looks:
			ask = true
		case <-polls:
			ask = false
		}
	}
}

func (w *watcher) ask(ctx context.Context, id int) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, err := w.list(ctx)
	switch {
	case err == nil:
		w.latest.rows, w.latest.trouble = rows, ""
		w.askAbout(ctx, id)
	case ctx.Err() != nil:
		w.latest.trouble = "the agent does not answer; these figures are old"
	case errors.Is(err, client.ErrNoAgent):
		w.latest = report{trouble: "no agent is running; 3pm start or 3pm resurrect starts one"}
	default:
		w.latest = report{trouble: err.Error()}
	}
}

// list returns the rows of the targets that still match something.
func (w *watcher) list(ctx context.Context) ([]api.Summary, error) {
	rows, err := w.Agent.Summaries(ctx, w.Targets...)
	if !isNotFound(err) {
		return rows, err
	}
	for _, target := range w.Targets {
		some, err := w.Agent.Summaries(ctx, target)
		if err != nil && !isNotFound(err) {
			return nil, err
		}
		rows = append(rows, some...)
	}
	if len(rows) == 0 {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b api.Summary) int { return a.ID - b.ID })
	return slices.CompactFunc(rows, func(a, b api.Summary) bool { return a.ID == b.ID }), nil
}

func isNotFound(err error) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && failure.Kind == api.KindNotFound
}

// askAbout keeps what it knew if it gets no answer: the next list tells why.
func (w *watcher) askAbout(ctx context.Context, id int) {
	if id == noRow {
		return
	}
	rows, err := w.Agent.Rows(ctx, strconv.Itoa(id))
	if err != nil || len(rows) != 1 {
		return
	}
	w.latest.row, w.latest.history = &rows[0], api.History{}
	w.logs.follow(w.Log(&rows[0], false), w.Log(&rows[0], true))
	if histories, _ := w.Agent.History(ctx, strconv.Itoa(id)); len(histories) == 1 {
		w.latest.history = histories[0]
	}
}
