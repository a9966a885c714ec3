// Package keep owns the descriptors that must outlive the agent: its socket,
// and its ends of the apps' pipes and channels.
//
// A copy of each goes to the agent's keeper, which is systemd or the minimal
// parent of a detached agent. Both speak sd_notify's protocol, and both hand
// the copies to the next agent.
package keep

import (
	"log/slog"
	"maps"
	"math"
	"sync"
	"syscall"
)

// Set is descriptors by name. Names are short, as systemd passes them all in
// one environment variable.
type Set map[string]int

// A Store tracks the kept descriptors. It is safe for concurrent use.
type Store struct {
	keeper *Keeper
	log    *slog.Logger

	mu        sync.Mutex
	inherited Set // from the last agent, and not yet claimed
	open      Set
	// deposited has the names that the keeper holds, and spent their length in all.
	deposited map[string]bool
	spent     int
}

// systemd passes every name to the next agent in one variable, and cannot start
// it at all if that is over 128 KiB. Past these lengths, which some 3,000 and
// 7,000 rows reach, descriptors are kept across an update but not a crash.
const (
	depositBudget = 64 << 10
	keepBudget    = 120 << 10
)

// NewStore returns a store whose keeper already has the inherited descriptors.
func NewStore(keeper *Keeper, inherited Set, log *slog.Logger) *Store {
	s := &Store{keeper: keeper, log: log, inherited: inherited, open: Set{}, deposited: map[string]bool{}}
	for name := range inherited {
		s.admit(name, math.MaxInt)
	}
	return s
}

// admit counts a name against the budget, and reports whether it fits.
func (s *Store) admit(name string, budget int) bool {
	if s.keeper == nil || s.keeper.to == nil { // only systemd has the limit
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.deposited[name] && s.spent+len(name)+1 <= budget {
		s.deposited[name], s.spent = true, s.spent+len(name)+1
	}
	return s.deposited[name]
}

// Claim returns the descriptor that the last agent kept under name, which stays
// kept. The caller owns it, and ends with [Store.Close].
func (s *Store) Claim(name string) (fd int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fd, ok = s.inherited[name]; ok {
		delete(s.inherited, name)
		s.open[name] = fd
	}
	return fd, ok
}

// Keep keeps fd until [Store.Close].
func (s *Store) Keep(name string, fd int) {
	s.mu.Lock()
	s.open[name] = fd
	s.mu.Unlock()
	if s.admit(name, keepBudget) {
		s.report(s.keeper.Store(name, fd))
	}
}

// Deposit gives the keeper a copy of a descriptor that only the agent after a
// crash needs. The caller may close its own.
func (s *Store) Deposit(name string, fd int) {
	if s.admit(name, depositBudget) {
		s.report(s.keeper.Store(name, fd))
	}
}

// Close closes the named descriptor, here and at the keeper.
func (s *Store) Close(name string) {
	s.mu.Lock()
	if fd, ok := s.open[name]; ok {
		delete(s.open, name)
		syscall.Close(fd)
	}
	if s.deposited[name] {
		delete(s.deposited, name)
		s.spent -= len(name) + 1
	}
	s.mu.Unlock()
	s.report(s.keeper.Remove(name))
}

// CloseUnclaimed ends what the last agent kept for apps that are gone.
func (s *Store) CloseUnclaimed() {
	s.mu.Lock()
	unclaimed := s.inherited
	maps.Copy(s.open, unclaimed)
	s.inherited = nil
	s.mu.Unlock()
	for name := range unclaimed {
		s.Close(name)
	}
}

// Lend gives use every kept descriptor. None is closed until it returns.
func (s *Store) Lend(use func(Set) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return use(s.open)
}

// report logs a failure. The app runs either way: only a crash would show it.
func (s *Store) report(err error) {
	if err != nil {
		s.log.Warn("cannot reach the keeper of descriptors", "error", err)
	}
}
