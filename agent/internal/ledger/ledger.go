// Package ledger owns the record of what runs, from which the next agent
// carries on after a crash or an update.
//
// It means nothing after a reboot, so it is never synced. The file is lines of
// JSON in slots of one size, each rewritten in place: a kill cannot tear a
// write within a page, and a full disk does not refuse one.
package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"threepm/agent/internal/bell"
	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/policy/spec"
)

const (
	// Version is the format that this agent writes.
	Version  = 1
	slotSize = 4096
	// maxLineages is how many earlier lineages are remembered.
	maxLineages = 64
	// maxError keeps an entry within its slot, even if every byte needs escaping.
	maxError = 128
)

// A Header is about the agent that keeps the ledger.
type Header struct {
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`
	// Lineages are this home's during this boot, the current one last.
	Lineages []string `json:"lineages"`
}

// An Entry is about one row.
type Entry struct {
	ID    int          `json:"id"`
	State policy.State `json:"state"`
	// Processes has the row's incarnations. One without a leader was being forked.
	Processes []spawn.Record `json:"processes,omitempty"`
	// Sockets are the addresses that the agent holds for the row.
	Sockets []string `json:"sockets,omitempty"`
	// Served is the Unix time up to which the app's schedule has had its runs.
	Served     int64                 `json:"served,omitzero"`
	RestartsBy map[policy.Reason]int `json:"restarts_by,omitempty"`
	Started    Start                 `json:"started,omitzero"`
	// Parting has the settings that see off a row that has left the saved list.
	Parting *spec.Spec `json:"parting,omitempty"`
}

// A Start is the time of day at which an incarnation was spawned.
type Start struct {
	Gen    uint64 `json:"gen"`
	UnixMS int64  `json:"unix_ms"`
}

// Contents is what an earlier agent left.
type Contents struct {
	Header
	Entries map[int]Entry // by id
	slots   map[int]int64
}

// Read parses a ledger. One of another boot is empty. The error is for one
// that only a later version can read.
func Read(r io.Reader, bootID string) (Contents, error) {
	c := Contents{Entries: map[int]Entry{}, slots: map[int]int64{}}
	slot := make([]byte, slotSize)
	var header Header
	if _, err := io.ReadFull(r, slot); err != nil || json.Unmarshal(slot, &header) != nil || header.BootID != bootID {
		return c, nil //nolint:nilerr // nothing of this boot is in it
	}
	if header.Version > Version {
		return c, fmt.Errorf("the running apps' ledger has format %d and this version reads up to %d; use a newer 3pm", header.Version, Version)
	}
	c.Header = header
	for offset := int64(slotSize); ; offset += slotSize {
		if _, err := io.ReadFull(r, slot); err != nil {
			return c, nil //nolint:nilerr // the end, perhaps of a slot that a full disk cut short
		}
		var entry Entry
		if json.Unmarshal(bytes.TrimRight(slot, " \n"), &entry) == nil { // a free slot is blank
			c.Entries[entry.ID], c.slots[entry.ID] = entry, offset
		}
	}
}

// A Ledger writes entries behind its caller's back. It is safe for concurrent use.
type Ledger struct {
	wake bell.Bell

	mu    sync.Mutex
	dirty map[int]*Entry // nil removes

	disk slots
}

// slots is the file, and who has which part of it.
type slots struct {
	sync.Mutex
	file  *os.File
	taken map[int]int64 // offsets by id
	free  []int64
	end   int64
	// header is set until it has been written.
	header []byte
	slot   []byte // a blank one, to write through
}

// Open reads the ledger at path and carries it on.
func Open(path, bootID string) (*Ledger, Contents, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, Contents{}, err
	}
	contents, err := Read(file, bootID)
	if err == nil && contents.BootID == "" {
		err = file.Truncate(0)
	}
	if err != nil {
		return nil, Contents{}, errors.Join(err, file.Close())
	}
	l := &Ledger{wake: bell.New(), dirty: map[int]*Entry{}}
	l.disk.file, l.disk.taken, l.disk.end = file, contents.slots, slotSize
	used := map[int64]bool{}
	for _, offset := range contents.slots {
		used[offset], l.disk.end = true, max(l.disk.end, offset+slotSize)
	}
	for offset := int64(slotSize); offset < l.disk.end; offset += slotSize {
		if !used[offset] {
			l.disk.free = append(l.disk.free, offset)
		}
	}
	return l, contents, nil
}

// Begin records the lineages of this boot so far, the current one last. If that
// fails, each flush tries again.
func (l *Ledger) Begin(bootID string, lineages []string) error {
	text, err := json.Marshal(Header{Version, bootID, lineages[max(0, len(lineages)-maxLineages):]})
	if err != nil {
		return err
	}
	l.disk.Lock()
	l.disk.header = text
	l.disk.Unlock()
	return l.Flush()
}

// Reserve makes room on disk for so many more rows. One that ran unrecorded would
// be started again by the next agent.
func (l *Ledger) Reserve(rows int) error {
	if err := l.Flush(); err != nil {
		return err
	}
	l.disk.Lock()
	defer l.disk.Unlock()
	for s := &l.disk; len(s.free) < rows; s.end += slotSize {
		if err := s.write(s.end, nil); err != nil {
			return err
		}
		s.free = append(s.free, s.end)
	}
	return nil
}

// Put records a row. It does not wait for I/O.
func (l *Ledger) Put(entry Entry) { l.mark(entry.ID, &entry) }

// Remove forgets a row. It does not wait for I/O.
func (l *Ledger) Remove(id int) { l.mark(id, nil) }

func (l *Ledger) mark(id int, entry *Entry) {
	l.mu.Lock()
	l.dirty[id] = entry
	l.mu.Unlock()
	l.wake.Ring()
}

// Changed rings when there is something to flush.
func (l *Ledger) Changed() bell.Bell { return l.wake }

// Flush returns once all that was put before it is in the file. What fails is
// tried again at the next.
func (l *Ledger) Flush() error {
	l.disk.Lock()
	defer l.disk.Unlock()
	l.mu.Lock()
	batch := l.dirty
	l.dirty = map[int]*Entry{}
	l.mu.Unlock()

	var failure error
	if l.disk.header != nil {
		if failure = l.disk.write(0, l.disk.header); failure == nil {
			l.disk.header = nil
		}
	}
	for id, entry := range batch {
		if err := l.disk.store(id, entry); err != nil {
			failure = err
			l.mu.Lock()
			if _, newer := l.dirty[id]; !newer {
				l.dirty[id] = entry
			}
			l.mu.Unlock()
		}
	}
	return failure
}

func (s *slots) store(id int, entry *Entry) error {
	offset, has := s.taken[id]
	if entry == nil {
		if !has {
			return nil
		}
		if err := s.write(offset, nil); err != nil {
			return err // the slot stays taken, so that the next flush blanks it
		}
		delete(s.taken, id)
		s.free = append(s.free, offset)
		return nil
	}
	if !has {
		if last := len(s.free) - 1; last >= 0 {
			offset, s.free = s.free[last], s.free[:last]
		} else {
			offset, s.end = s.end, s.end+slotSize
		}
		s.taken[id] = offset
	}
	text, err := json.Marshal(entry)
	if failure := &entry.State.LastFailure; len(text) >= slotSize && len(failure.Error) > maxError {
		failure.Error = strings.ToValidUTF8(failure.Error[:maxError], "") + "…"
		text, err = json.Marshal(entry)
	}
	if len(text) >= slotSize && entry.Parting != nil { // ending the app matters more than its last lines
		entry.Parting = nil
		text, err = json.Marshal(entry)
	}
	if err != nil {
		return err
	}
	return s.write(offset, text)
}

func (s *slots) write(offset int64, text []byte) error {
	if len(text) >= slotSize {
		return fmt.Errorf("%s: an entry of %d bytes does not fit its slot", s.file.Name(), len(text))
	}
	if s.slot == nil {
		s.slot = append(bytes.Repeat([]byte{' '}, slotSize-1), '\n')
	}
	copy(s.slot, text)
	_, err := s.file.WriteAt(s.slot, offset)
	for i := range text {
		s.slot[i] = ' '
	}
	return err
}
