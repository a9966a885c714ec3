package supervisor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/bell"
	"threepm/agent/internal/store"
)

// saveRetry is the wait after a save has failed.
const saveRetry = time.Second

// A saver keeps the saved list in step with the loop's.
type saver struct {
	wake bell.Bell
	// editing is held to write the list, and to change which apps and rows there
	// are or how they are defined. Its holder's snapshot stays true of those.
	editing  sync.Mutex
	revision uint64 // the one on disk

	ledgerFailing atomic.Bool
}

// changed notes, in the loop, that the saved list is out of date.
func (s *Supervisor) changed() {
	s.revision++
	s.saver.wake.Ring()
}

// snapshot copies the list. It runs in the loop.
func (s *Supervisor) snapshot() store.List {
	list := store.List{NextID: s.nextID, Apps: make([]store.App, len(s.apps))}
	for i, a := range s.apps {
		rows := make([]store.Row, len(a.rows))
		for j, r := range a.rows {
			rows[j] = store.Row{ID: r.id, Instance: r.instance, Wanted: r.state.Wanted}
		}
		list.Apps[i] = store.App{Definition: a.Definition, Rows: rows}
	}
	return list
}

// save returns once every change so far is durable.
func (s *Supervisor) save() error {
	s.saver.editing.Lock()
	defer s.saver.editing.Unlock()
	var list store.List
	var revision uint64
	s.loop.call(func() {
		if revision = s.revision; revision != s.saver.revision {
			list = s.snapshot()
		}
	})
	if revision == s.saver.revision {
		s.flushLedger()
		return nil
	}
	return s.write(list, revision)
}

// write saves a snapshot. The caller holds editing.
func (s *Supervisor) write(list store.List, revision uint64) error {
	s.flushLedger() // after a crash it is believed over the list, so it must not lag
	if !s.Ephemeral {
		if err := store.Save(s.Home.Dump(), list); err != nil {
			return api.Errorf(api.KindUnsaved, "cannot save the app list: %v", err)
		}
	}
	s.saver.revision = revision
	return nil
}

// keepSaved saves the changes that no command made, and retries failed saves.
func (s *Supervisor) keepSaved(ctx context.Context) {
	failing := false
	s.saver.wake.Answer(ctx, func() {
		err := s.save()
		if err != nil {
			time.AfterFunc(saveRetry, s.saver.wake.Ring)
			if !failing {
				s.Log.Error("the app list will be saved as soon as it can be", "error", err)
			}
		}
		failing = err != nil
	})
}

// flushLedger never fails its caller: apps must run even if a crash would lose them.
func (s *Supervisor) flushLedger() {
	err := s.Ledger.Flush()
	if !s.saver.ledgerFailing.Swap(err != nil) && err != nil {
		s.Log.Error("cannot record the running apps", "error", err)
	}
}
