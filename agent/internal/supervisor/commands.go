package supervisor

import (
	"maps"
	"slices"
	"syscall"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/store"
	"threepm/policy"
)

// Start adds apps or replaces those of their names, and starts them.
func (s *Supervisor) Start(request api.StartRequest) (api.Result, error) {
	if len(request.Apps) == 0 {
		return api.Result{}, api.Errorf(api.KindInvalid, "there is no app to start")
	}
	for i, app := range request.Apps {
		var err error
		if request.Apps[i], err = command.Complete(app, request.Shell); err != nil {
			return api.Result{}, invalid(app.Spec.Name, err)
		}
	}
	return s.editLimits(editing{request.Wait, request.Reload}, func(d *draft) error {
		for _, app := range request.Apps {
			var err error
			if request.InPlace && !request.Force && s.adjust(d, app) {
				err = d.redefine(app)
			} else {
				err = d.start(app, &request)
			}
			if err != nil {
				return invalid(app.Spec.Name, err)
			}
		}
		return nil
	})
}

// Restart restarts rows, after changing their apps if the request says to.
func (s *Supervisor) Restart(request api.RestartRequest) (api.Result, error) {
	if len(request.Patch) == 0 && len(request.Shell) == 0 && !request.Reload {
		doomed := s.doomed(request.Targets)
		return s.act(request.Targets, func(o *operation, r *row) {
			if err := doomed[r.app.Definition]; err != nil && r.state.Running() {
				o.rows = append(o.rows, r)
				o.fail(r, err.Error()+" (it was left running)", nil)
				return
			}
			s.launch(o, r, policy.Restart{Reason: policy.ReasonUser}, request.Wait)
		})
	}
	return s.edit(editing{request.Wait, request.Reload}, func(d *draft) error {
		selected, err := s.selection(request.Targets)
		for _, part := range selected {
			if err := d.amend(part, &request); err != nil {
				return invalid(part.name, err)
			}
		}
		return err
	})
}

// doomed returns why the next spawn of each targeted app that runs is sure to
// fail, if it is.
func (s *Supervisor) doomed(targets []string) map[*store.Definition]error {
	plans := map[*store.Definition]spawn.Plan{}
	s.loop.call(func() {
		rows, _ := s.find(targets...) // the command itself reports a wrong target
		for _, r := range rows {
			if r.state.Running() {
				plans[r.app.Definition] = s.plan(r, spawn.Record{})
			}
		}
	})
	errs := map[*store.Definition]error{}
	for definition, plan := range plans {
		errs[definition] = spawn.Check(plan)
	}
	return errs
}

// Stop stops rows.
func (s *Supervisor) Stop(selection api.Selection) (api.Result, error) {
	return s.act(selection.Targets, func(o *operation, r *row) { s.halt(o, r, policy.Stop{}) })
}

// Signal sends a signal to the leaders of rows.
func (s *Supervisor) Signal(request api.SignalRequest) (api.Result, error) {
	if request.Signal == 0 {
		return api.Result{}, api.Errorf(api.KindInvalid, "no signal; give one such as SIGHUP")
	}
	return s.act(request.Targets, func(o *operation, r *row) {
		o.rows = append(o.rows, r)
		i := r.running()
		if i == nil {
			o.fail(r, "does not run", nil)
			return
		}
		leader := i.record.Leader
		s.chore(o, r, func() error { return leader.Signal(syscall.Signal(request.Signal)) })
	})
}

// Reset clears rows' counters.
func (s *Supervisor) Reset(selection api.Selection) (api.Result, error) {
	return s.act(selection.Targets, func(o *operation, r *row) {
		o.rows = append(o.rows, r)
		r.restartsBy = nil
		s.step(r, policy.Reset{})
	})
}

// Delete takes rows off the list and stops them. An app goes with its last row.
func (s *Supervisor) Delete(selection api.Selection) (api.Result, error) {
	o := &operation{}
	var err error
	s.saver.editing.Lock()
	s.loop.call(func() {
		var rows []*row
		if rows, err = s.findToAct(selection.Targets); err == nil {
			s.remove(o, rows)
		}
	})
	s.saver.editing.Unlock()
	if err != nil {
		return api.Result{}, err
	}
	return s.finish(o)
}

// remove takes rows off the list, and has o await their end. It runs in the
// loop, under editing.
func (s *Supervisor) remove(o *operation, rows []*row) {
	shrunk := map[*app]bool{}
	for _, r := range inOrder(rows) {
		r.app.endTrial()
		o.rows, shrunk[r.app] = append(o.rows, r), true
		s.retire(r)
		s.reorder(r.app) // a row that was stopped already takes no step
		o.pending.Go(func() { <-r.gone })
	}
	for a := range shrunk {
		kept := slices.DeleteFunc(slices.Clone(a.rows), func(r *row) bool { return r.gone != nil })
		if len(kept) > 0 {
			was := a.rows
			a.rows = kept
			for _, r := range was {
				s.unlink(r)
			}
			s.redirect(o, kept)
		}
		shrunk[a] = len(kept) > 0
	}
	s.apps = slices.DeleteFunc(s.apps, func(a *app) bool {
		survives, touched := shrunk[a]
		return touched && !survives
	})
	s.syncTriggers(o)
}

// Save keeps a snapshot of the list for [Supervisor.Resurrect].
func (s *Supervisor) Save() (api.Result, error) {
	if s.Ephemeral {
		return refuseSnapshots()
	}
	o := &operation{}
	var list store.List
	s.saver.editing.Lock()
	s.loop.call(func() {
		list = s.snapshot()
		o.rows, _ = s.find(everything) // it always matches
	})
	err := store.Save(s.Home.Snapshot(), list)
	s.saver.editing.Unlock()
	if err != nil {
		return api.Result{}, api.Errorf(api.KindUnsaved, "cannot save the snapshot: %v", err)
	}
	o.result.Notices = []string{"the snapshot is in " + s.Home.Snapshot()}
	return s.finish(o)
}

// Resurrect restores the snapshot's missing apps, and starts every wanted row.
func (s *Supervisor) Resurrect() (api.Result, error) {
	if s.Ephemeral {
		return refuseSnapshots()
	}
	return s.edit(editing{}, func(d *draft) error {
		snapshot, problems, err := store.Load(s.Home.Snapshot())
		if err != nil {
			return err
		}
		d.result.Notices, d.startWanted = problems, true
		for _, app := range snapshot.Apps {
			if err := d.restore(app); err != nil {
				return err
			}
		}
		return nil
	})
}

// Shutdown stops every app and refuses further commands. It does not change
// what the next boot starts.
func (s *Supervisor) Shutdown() (api.Result, error) {
	o := &operation{}
	s.saver.editing.Lock()
	s.loop.call(func() {
		s.closing = true
		for _, r := range inOrder(slices.Collect(maps.Values(s.rows))) {
			if s.Ephemeral {
				s.boundLastFlush(r)
			}
			if r.gone != nil {
				o.pending.Go(func() { <-r.gone })
			} else {
				s.halt(o, r, policy.Shutdown{})
			}
		}
	})
	s.saver.editing.Unlock()
	result, err := s.finish(o)
	s.finishWriting()
	return result, err
}
