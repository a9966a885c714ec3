package supervisor

import (
	"fmt"
	"maps"
	"slices"

	"threepm/agent/api"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/listen"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/spawn"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

// An Occasion is why an agent starts, which decides what it starts in turn.
// On every occasion it adopts what still runs.
type Occasion int

// The occasions.
const (
	// AtBoot brings back the wanted rows. It is also a start by systemctl.
	AtBoot Occasion = iota
	// OnDemand is for a command's sake, and starts nothing.
	OnDemand
	// CarryingOn follows a crash or an update, and leaves every row as it was.
	CarryingOn
)

// Restore loads the saved list, and takes over what the ledger says is running.
// It comes before [Supervisor.Run], and so needs no loop.
func (s *Supervisor) Restore(entries map[int]ledger.Entry, occasion Occasion) error {
	if s.Ephemeral {
		return nil
	}
	list, problems, err := store.Load(s.Home.Dump())
	if err != nil {
		return err
	}
	s.spawns.held = make(chan struct{})
	s.nextID, s.notices = list.NextID, problems
	if len(problems) > 0 {
		s.changed() // the damaged file is safe aside, and is reported once
	}
	finder, known := leaderFinder{}, map[*row]bool{}
	for _, saved := range list.Apps {
		a := &app{Definition: saved.Definition}
		s.apps = append(s.apps, a)
		for _, row := range saved.Rows {
			s.addRow(a, row)
		}
		for _, r := range a.rows {
			_, known[r] = entries[r.id]
			s.restoreRow(r, entries, finder, occasion)
			delete(entries, r.id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		s.restoreUnlisted(entries[id], finder)
	}
	s.link()
	s.syncTriggers(&operation{})
	for _, r := range inOrder(slices.Collect(maps.Keys(known))) {
		// After a crash, a row that is saved but not in the ledger was about to start.
		if r.state.Wanted && (occasion == AtBoot || occasion == CarryingOn && !known[r]) {
			s.step(r, policy.Resume(r.spec()))
		}
	}
	for _, notice := range s.notices {
		s.Log.Error(notice)
	}
	s.spawns.held = nil
	s.loop.post(s.dispatch)
	return nil
}

func (s *Supervisor) restoreRow(r *row, entries map[int]ledger.Entry, finder leaderFinder, occasion Occasion) {
	entry, known := entries[r.id]
	if occasion == CarryingOn {
		r.app.served = max(r.app.served, entry.Served)
	}
	if known {
		if entry.State.Wanted != r.state.Wanted {
			s.changed()
		}
		s.adopt(r, entry, finder)
	}
	s.record(r)
	if occasion == OnDemand && (r.running() == nil || r.state.Current.Exited) {
		s.step(r, policy.Shutdown{})
	}
	if r.state.Order != (policy.Order{}) { // the apps that it was about may have gone
		s.loop.post(func() { s.step(r, r.app.order) })
	}
}

// adopt gives a row its recorded state, and the processes that go with it.
func (s *Supervisor) adopt(r *row, entry ledger.Entry, finder leaderFinder) {
	r.state, r.restartsBy, r.started = entry.State, entry.RestartsBy, entry.Started
	s.arm(r)
	for _, address := range entry.Sockets {
		s.Sockets.Restore(listen.Holder{App: r.spec().Name, ID: r.id}, address)
		for _, was := range entry.State.Incarnations() {
			s.Sockets.Restore(listen.Holder{App: r.spec().Name, ID: r.id, Gen: was.Gen}, address)
		}
	}
	if r.state.Gen > 0 {
		if err := onRoute(s.route(r), r.spec(), s.Logs.Direct); err != nil {
			s.Log.Warn("the app's output is being dropped", "app", r.spec().Name, "error", err)
		}
	}
	var news []policy.Event
	for _, was := range entry.State.Incarnations() {
		record, forked := finder.find(entry, was.Gen)
		if !forked || record.Leader.PID == 0 && policy.Respawns(r.spec(), policy.Exit{Unknown: true}) {
			s.carryOut(r, policy.Spawn{Gen: was.Gen})
			continue
		}
		// With no leader found, it may have run and finished, and must not run twice.
		i, process := &incarnation{}, s.Spawner.Adopt(s.plan(r, record), record)
		r.incarnations = append(r.incarnations, i)
		s.attach(r, i, process)
		news = append(news, policy.Spawned{Gen: was.Gen, Cluster: i.record.Cluster})
		if exit, gone := process.Exit(); gone {
			news = append(news, policy.Exited{Gen: was.Gen, Exit: exit})
		}
		for _, effect := range was.Reminders() {
			s.carryOut(r, effect)
		}
	}
	for _, event := range news {
		s.step(r, event)
	}
}

// restoreUnlisted deals with a row that the saved list lacks.
func (s *Supervisor) restoreUnlisted(entry ledger.Entry, finder leaderFinder) {
	s.nextID = max(s.nextID, entry.ID+1)
	if entry.State.Wanted { // the list was damaged, which is no reason to stop an app
		for _, record := range entry.Processes {
			s.strays = true
			if record.Leader.Alive() {
				s.notices = append(s.notices, fmt.Sprintf(
					"pid %d (id %d) still runs but is not in the saved list, so 3pm leaves it alone", record.Leader.PID, entry.ID))
			}
		}
		s.Ledger.Remove(entry.ID)
		return
	}
	// It was deleted, and its stop is not over.
	deleted := spec.Default()
	deleted.Name, deleted.OutFile, deleted.ErrorFile = "deleted app", logs.Discard, logs.Discard
	if entry.Parting != nil {
		deleted = *entry.Parting
	}
	a := &app{Definition: &store.Definition{App: api.App{Spec: deleted}, Shell: &spec.Env{}}}
	r := s.addRow(a, store.Row{ID: entry.ID})
	s.adopt(r, entry, finder)
	s.retire(r)
}

// Leaves lists the leaves and scopes that rows run inside.
func (s *Supervisor) Leaves() (paths []string) {
	s.loop.call(func() {
		for _, r := range s.rows {
			for _, i := range r.incarnations {
				if i.record.Leaf != "" {
					paths = append(paths, i.record.Leaf)
				}
			}
		}
	})
	return paths
}

// A leaderFinder looks up children that were forked but never recorded. It
// scans the process table once for each lineage that it is asked about.
type leaderFinder map[string]map[procfs.Marker]procfs.Identity

// find returns an incarnation's record, or false if its spawn had not begun.
func (f leaderFinder) find(entry ledger.Entry, gen uint64) (spawn.Record, bool) {
	at := slices.IndexFunc(entry.Processes, func(record spawn.Record) bool { return record.Gen == gen })
	if at < 0 {
		return spawn.Record{}, false
	}
	record := entry.Processes[at]
	if record.Leader.PID == 0 {
		if f[record.Lineage] == nil {
			f[record.Lineage], _ = procfs.Leaders(record.Lineage) // what cannot be listed cannot be found
		}
		record.Unrecorded = true
		record.Leader = f[record.Lineage][procfs.Marker{Lineage: record.Lineage, ID: entry.ID, Gen: gen}]
	}
	return record, true
}

// Freeze brings the ledger and the saved list up to date, and calls handOver
// while nothing can change. If that returns, supervision carries on.
func (s *Supervisor) Freeze(handOver func() error) error {
	if err := s.save(); err != nil {
		return err
	}
	s.saver.editing.Lock()
	defer s.saver.editing.Unlock()
	s.holdSpawns()
	defer s.releaseSpawns()
	s.Spawner.Pause()
	defer s.Spawner.Resume()
	var err error
	s.loop.call(func() {
		if err = s.refuseIfClosing(); err != nil {
			return
		}
		s.Spawner.AwaitSignals()
		s.finishWriting()
		defer s.Logs.Pause()()
		if err = s.Ledger.Flush(); err == nil {
			err = handOver()
		}
	})
	return err
}
