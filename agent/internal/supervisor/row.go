package supervisor

import (
	"slices"
	"time"

	"threepm/agent/internal/ledger"
	"threepm/agent/internal/sampler"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/history"
	"threepm/policy/spec"
)

type app struct {
	*store.Definition
	links
	rows  []*row
	trial *trial // set during a reload
	// served is the Unix time up to which the schedule has had its runs.
	served int64
}

type row struct {
	id, instance int
	app          *app
	state        policy.State
	incarnations []*incarnation // those whose spawn has begun
	timer        *time.Timer
	// stderr is the last lines of state.LastEnding.
	stderr []string
	// tried says that the row's turn in its app's trial has come.
	tried bool
	// mode is what the last spawn came to.
	mode       spec.ExecMode
	history    *history.Series       // nil before the first sample
	restartsBy map[policy.Reason]int // replaced, never changed: the ledger shares it
	started    ledger.Start
	// watchers are asked after each step, until they say that they are done.
	watchers []func() (done bool)
	// gone is set once the row is off the list, and closed once it has ended.
	gone chan struct{}
	// parting is set with gone, for an agent that cannot find the row in the list.
	parting *spec.Spec
}

// An incarnation is what the policy leaves out of its own.
type incarnation struct {
	record  spawn.Record
	process Process // nil while it is being forked
	sample  sampler.Sample
}

// definition returns what the row is spawned and judged by.
func (r *row) definition() *store.Definition {
	if r.tried && r.app.trial != nil {
		return r.app.trial.to
	}
	return r.app.Definition
}

func (r *row) spec() *spec.Spec { return &r.definition().Spec }

func (r *row) incarnation(gen uint64) *incarnation {
	for _, i := range r.incarnations {
		if i.record.Gen == gen {
			return i
		}
	}
	return nil
}

// drop forgets an incarnation that is over.
func (s *Supervisor) drop(r *row, i *incarnation) {
	r.keepHistory(i, s.Now())
	s.Sockets.Bequeath(r.id, i.record.Gen)
	r.incarnations = slices.DeleteFunc(r.incarnations, func(other *incarnation) bool { return other == i })
}

func (s *Supervisor) addRow(a *app, saved store.Row) *row {
	r := &row{id: saved.ID, instance: saved.Instance, app: a, state: policy.State{Wanted: saved.Wanted, Order: a.order}, mode: spec.ModeFork}
	a.rows = append(a.rows, r)
	s.rows[r.id] = r
	return r
}

// retire stops a row that is off the list, and forgets it once it has ended.
func (s *Supervisor) retire(r *row) {
	r.gone, r.parting = make(chan struct{}), new(*r.spec())
	r.parting.Env, r.parting.Args, r.parting.InterpreterArgs = nil, nil, nil // a slot is small
	// The names of its logs depend on how many rows there were.
	r.parting.Instances = max(r.parting.Instances, spec.Instances(len(r.app.rows)))
	s.changed()
	s.step(r, policy.Stop{})
	s.record(r) // the step does not, if the row was stopping already
	r.watch(func() bool {
		if r.state.Running() {
			return false
		}
		s.chores.post(func() {
			if err := s.Logs.Close(r.id); err != nil {
				s.Log.Warn("cannot remove a log pipe", "error", err)
			}
			s.loop.post(func() {
				delete(s.rows, r.id)
				s.closeBook(r)
				s.Ledger.Remove(r.id)
				close(r.gone)
			})
		})
		return true
	})
}

// watch asks done now and after each step, until it says yes.
func (r *row) watch(done func() bool) {
	if !done() {
		r.watchers = append(r.watchers, done)
	}
}

// step is the one way in which a row's state changes.
func (s *Supervisor) step(r *row, event policy.Event) {
	before := r.state
	var effects []policy.Effect
	r.state, effects = policy.Step(r.specFor(event), before, event, s.Now())
	if r.state == before && len(effects) == 0 {
		return
	}
	for _, effect := range effects {
		s.carryOut(r, effect)
	}
	s.releaseSockets(r)
	s.record(r)
	if r.state.Wanted != before.Wanted {
		s.changed()
	}
	if r.state.Status() != before.Status() || r.state.Dormant != before.Dormant {
		s.stirred.Ring()
		if s.Busy != nil {
			s.Busy()
		}
	}
	if r.state.Deadline() != before.Deadline() {
		s.arm(r)
	}
	r.watchers = slices.DeleteFunc(r.watchers, func(done func() bool) bool { return done() })
	s.reorder(r.app)
	s.dispatch()
}

func (s *Supervisor) carryOut(r *row, effect policy.Effect) {
	switch effect := effect.(type) {
	case policy.Spawn:
		s.spawns.waiting = append(s.spawns.waiting, spawnJob{r, effect.Gen})
	case policy.Signal:
		r.incarnation(effect.Gen).process.Signal(effect.Signal)
	case policy.Tell:
		r.incarnation(effect.Gen).process.Tell(effect.Word)
	case policy.Announce:
		s.announce(r, effect)
	}
}

// releaseSockets lets go of the sockets that the row's past incarnations left to
// it, once it has no further use for them.
func (s *Supervisor) releaseSockets(r *row) {
	if r.state.NeedsOldSockets() {
		return
	}
	if s.Sockets.Retain(r.id, func(gen uint64) bool { return r.incarnation(gen) != nil }) {
		s.chores.post(s.Sockets.CloseUnheld)
	}
}

// arm sets the row's timer for its deadline. A tick that comes too early or
// for nothing does no harm.
func (s *Supervisor) arm(r *row) {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	if deadline := r.state.Deadline(); deadline != 0 {
		r.timer = time.AfterFunc(deadline.Sub(s.Now()), func() {
			s.loop.post(func() { s.step(r, policy.Tick{}) })
		})
	}
}

// record puts the row in the ledger.
func (s *Supervisor) record(r *row) {
	s.noteStart(r)
	entry := ledger.Entry{
		ID: r.id, State: r.state, Served: r.app.served, Sockets: s.Sockets.Held(r.id), RestartsBy: r.restartsBy, Parting: r.parting,
		Started: r.started,
	}
	for _, i := range r.incarnations {
		entry.Processes = append(entry.Processes, i.record)
	}
	s.Ledger.Put(entry)
}
