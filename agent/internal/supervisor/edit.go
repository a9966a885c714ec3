package supervisor

import (
	"threepm/agent/api"
	"threepm/policy"
	"threepm/procfs"
)

// editing is how a command wants its rows started.
type editing struct {
	settle bool // wait until they have outlived min_uptime
	reload bool
}

// edit runs a command that changes how apps are defined. Nothing runs by a
// definition before it is saved, so no crash leaves a process without its app.
func (s *Supervisor) edit(how editing, change func(*draft) error) (api.Result, error) {
	o, err := s.draftAndCommit(how, change)
	if err != nil {
		return api.Result{}, err
	}
	return s.finish(o)
}

func (s *Supervisor) draftAndCommit(how editing, change func(*draft) error) (*operation, error) {
	s.saver.editing.Lock()
	defer s.saver.editing.Unlock()
	var (
		d        *draft
		revision uint64
		empty    bool
		err      error
	)
	s.loop.call(func() {
		d, revision, empty, err = newDraft(s.snapshot(), s.CPUs), s.revision, len(s.rows) == 0 && !s.strays, s.refuseIfClosing()
		if how.reload {
			d.sharing = s.sharing()
		}
	})
	if err != nil {
		return nil, err
	}
	// Ids start over with the list, unless a survivor's marker might be given out again.
	if empty && d.NextID > 0 && procfs.Extinct(s.Lineage) {
		d.NextID = 0
	}
	firstID := d.NextID
	if err := change(d); err != nil {
		return nil, err
	}
	if err := d.checkOrder(); err != nil {
		return nil, invalid("", err)
	}
	if len(d.touched) > 0 {
		d.shareShells()
		if err := s.Ledger.Reserve(d.NextID - firstID); err != nil {
			return nil, api.Errorf(api.KindUnsaved, "cannot save the app list: %v; nothing was changed", err)
		}
		if err := s.write(d.List, revision); err != nil {
			return nil, api.Errorf(api.KindUnsaved, "%v; nothing was changed", err)
		}
	}
	o := &operation{result: d.result}
	s.loop.call(func() { s.commit(o, d, how.settle) })
	return o, nil
}

// commit makes a saved draft the list. It runs in the loop.
func (s *Supervisor) commit(o *operation, d *draft, settle bool) {
	s.nextID = d.NextID
	for len(s.apps) < len(d.Apps) {
		s.apps = append(s.apps, &app{})
	}
	var restart, surplus, shown []*row
	for _, at := range d.touched {
		a := s.apps[at]
		a.endTrial()
		a.Definition = d.Apps[at].Definition
		var undisturbed []*row
		for _, saved := range d.Apps[at].Rows {
			r := s.rows[saved.ID]
			if r == nil {
				r = s.addRow(a, saved)
				s.record(r)
			}
			switch {
			case d.restart[r.id]:
				r.state.Wanted = true // as saved, which spares a second save
				restart = append(restart, r)
			case d.surplus[r.id]:
				surplus = append(surplus, r)
			default:
				undisturbed = append(undisturbed, r)
				if i := r.running(); i != nil {
					i.process.Track(r.spec())
				}
				if saved.Wanted && d.enlist[r.id] {
					s.step(r, policy.Enlist{})
				}
			}
		}
		shown = append(shown, undisturbed...)
		defer s.redirect(o, undisturbed) // once the app has its final rows
	}
	s.remove(o, surplus)
	o.rows = shown // those that were removed are not the result
	s.link()
	for _, r := range inOrder(restart) {
		s.launch(o, r, policy.Restart{Reason: policy.ReasonUser}, settle)
	}
	for at, t := range d.trials {
		s.beginTrial(o, s.apps[at], t)
	}
	s.syncTriggers(o)
	if d.startWanted {
		s.startWanted(o)
	}
}

func (s *Supervisor) startWanted(o *operation) {
	rows, _ := s.find(everything) // it always matches
	for _, r := range inOrder(rows) {
		if r.state.Wanted {
			s.launch(o, r, policy.Resume(r.spec()), false)
		} else {
			o.rows = append(o.rows, r)
		}
	}
}

// selection groups the targeted rows by app. The caller holds editing.
func (s *Supervisor) selection(targets []string) (parts []part, err error) {
	s.loop.call(func() {
		var rows []*row
		rows, err = s.findToAct(targets)
		index := map[*app]int{}
		for _, r := range rows {
			at, seen := index[r.app]
			if !seen {
				at, index[r.app] = len(parts), len(parts)
				parts = append(parts, part{name: r.spec().Name})
			}
			parts[at].ids = append(parts[at].ids, r.id)
		}
	})
	return parts, err
}
