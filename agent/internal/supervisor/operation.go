package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"threepm/agent/api"
	"threepm/policy"
)

// An operation is a command in progress. Its fields belong to the loop until
// finish returns.
type operation struct {
	rows    []*row
	result  api.Result
	pending sync.WaitGroup
	trials  []*trial
}

// until delays the operation's end until done, which is asked after each step of r.
func (o *operation) until(r *row, done func() bool) {
	o.pending.Add(1)
	r.watch(func() bool {
		if !done() {
			return false
		}
		o.pending.Done()
		return true
	})
}

func (o *operation) fail(r *row, message string, stderr []string) {
	o.result.Failures = append(o.result.Failures, api.Failure{ID: r.id, Name: r.spec().Name, Message: message, Stderr: stderr})
}

// notice tells the user something once, however many rows it holds for.
func (o *operation) notice(text string) {
	if !slices.Contains(o.result.Notices, text) {
		o.result.Notices = append(o.result.Notices, text)
	}
}

// chore has o await some work on a row that may block, and so leaves the loop.
func (s *Supervisor) chore(o *operation, r *row, work func() error) {
	o.pending.Add(1)
	s.chores.post(func() {
		defer o.pending.Done()
		if err := work(); err != nil {
			s.loop.call(func() { o.fail(r, err.Error(), nil) })
		}
	})
}

// act runs a command on the targeted rows.
func (s *Supervisor) act(targets []string, each func(*operation, *row)) (api.Result, error) {
	o := &operation{}
	var err error
	s.loop.call(func() {
		var rows []*row
		if rows, err = s.findToAct(targets); err == nil {
			for _, r := range inOrder(rows) {
				each(o, r)
			}
		}
	})
	if err != nil {
		return api.Result{}, err
	}
	return s.finish(o)
}

func (s *Supervisor) findToAct(targets []string) ([]*row, error) {
	if err := s.refuseIfClosing(); err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, api.Errorf(api.KindInvalid, "no target; give a name, an id, a namespace, a /regex/ or all")
	}
	return s.find(targets...)
}

func (s *Supervisor) refuseIfClosing() error {
	if s.closing {
		return api.Errorf(api.KindUnavailable, "the agent is shutting down; try again when it has gone")
	}
	return nil
}

// launch steps a row with an event that starts it, and has o await the outcome.
func (s *Supervisor) launch(o *operation, r *row, event policy.Event, settle bool) {
	o.rows = append(o.rows, r)
	gen := r.state.Gen + 1
	s.step(r, event)
	if r.state.Gen < gen && r.state.Then != policy.ThenRestart && !r.state.Awaiting {
		return // it was running already
	}
	goal := r.goal(settle)
	judge := func() bool {
		outcome := r.state.StartOutcome(gen, goal)
		o.explain(r, outcome, "")
		return outcome != policy.Pending
	}
	if !r.state.Awaiting {
		o.until(r, judge)
		return
	}
	o.pending.Add(1)
	s.loop.post(func() { // the command may yet start what the row waits for
		defer o.pending.Done()
		o.until(r, judge)
	})
}

// goal returns how far a command waits for the row's start.
func (r *row) goal(settle bool) policy.Goal {
	switch {
	case settle:
		return policy.GoalSettled
	case r.spec().WaitReady && r.definition().Origin.PM2: // scripts written for pm2 count on its wait
		return policy.GoalSaidReady
	default:
		return policy.GoalUnderWay
	}
}

// explain notes a failure, if the outcome is one.
func (o *operation) explain(r *row, outcome policy.Outcome, preface string) {
	switch outcome {
	case policy.NotSpawned:
		o.fail(r, preface+r.state.LastFailure.Error, nil)
	case policy.EndedEarly:
		o.fail(r, preface+describeEarlyEnd(r.state.LastEnding), r.stderr)
	case policy.Interrupted:
		o.fail(r, preface+"was stopped or changed by another command", nil)
	case policy.Blocked:
		o.fail(r, preface+"waits for "+strings.Join(r.app.heldUpBy(policy.WaitForUser), ", ")+", which does not run; start that too", nil)
	case policy.Succeeded:
		if r.state.Current.Presumed {
			o.notice(r.spec().Name + " " + presumedReady)
		}
	case policy.Pending:
	}
}

func describeEarlyEnd(ending policy.Ending) string {
	if ending.Cause.Reason == policy.ReasonUnready {
		return "was " + ending.Cause.String()
	}
	text := fmt.Sprintf("exited with %s before it had run for min_uptime", ending.Exit)
	if ending.Cause.Uptime == 0 {
		text = fmt.Sprintf("exited with %s before it was ready", ending.Exit)
	}
	if ending.Cause.Reason != policy.ReasonExit {
		text += fmt.Sprintf(" (%s)", ending.Cause)
	}
	return text
}

// halt steps a row with an event that stops it, and has o await the end.
func (s *Supervisor) halt(o *operation, r *row, event policy.Event) {
	o.rows = append(o.rows, r)
	gen := r.state.Gen
	r.app.endTrial()
	s.step(r, event)
	o.until(r, func() bool { return !r.state.Running() || r.state.Gen > gen })
}

// finish saves what o changed, waits for its rows, and says how it went.
func (s *Supervisor) finish(o *operation) (api.Result, error) {
	unsaved := s.save()
	s.conclude(o)
	o.pending.Wait()
	s.chores.call(func() {}) // among them, closing the rows' sockets
	if unsaved != nil {
		unsaved = s.save() // the rows may have freed the disk as they ended
	}
	s.flushLedger()
	s.loop.call(func() {
		slices.SortFunc(o.rows, func(a, b *row) int { return a.id - b.id })
		o.result.Rows = collect(slices.Compact(o.rows), s.summary)
		o.result.Notices, s.notices = append(s.notices, o.result.Notices...), nil
	})
	failures := o.result.Failures
	slices.SortFunc(failures, func(a, b api.Failure) int { return a.ID - b.ID })
	failure := &api.Error{Kind: api.KindFailed, Result: &o.result}
	switch {
	case unsaved != nil:
		failure.Kind, failure.Message = api.KindUnsaved, unsaved.Error()+"; the change holds, and is saved once there is room"
	case len(failures) == 1:
		failure.Message = failures[0].Name + ": " + failures[0].Message
	case len(failures) > 1:
		failure.Message = fmt.Sprintf("%d rows failed; the first is %s: %s", len(failures), failures[0].Name, failures[0].Message)
	default:
		return o.result, nil
	}
	return o.result, failure
}

// invalid makes an error about an app into the API's.
func invalid(name string, err error) error {
	if _, typed := errors.AsType[*api.Error](err); typed {
		return err
	}
	if name == "" {
		return api.Errorf(api.KindInvalid, "%v", err)
	}
	return api.Errorf(api.KindInvalid, "%s: %v", name, err)
}

func collect[T any](rows []*row, view func(*row) T) []T {
	views := make([]T, len(rows))
	for i, r := range rows {
		views[i] = view(r)
	}
	return views
}
