// Package listen owns the sockets that the agent binds for apps. It never
// accepts on them: while no app does, connections wait in the backlog.
package listen

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"threepm/agent/internal/keep"
)

// An Address is where to listen.
type Address struct {
	// HostPort has an empty host for every interface of both IP versions.
	HostPort string
	IPv6Only bool
}

// A Holder is an incarnation that uses a socket, or used it and will have a successor.
type Holder struct {
	App string
	ID  int
	Gen uint64
}

// A Table has the sockets, and who holds them. It is safe for concurrent use.
type Table struct {
	kept *keep.Store
	// binding is held to open and close sockets, so that mu never waits for I/O.
	binding sync.Mutex
	fds     map[string]int // by address

	mu   sync.Mutex
	rows map[int][]hold // by id
}

type hold struct {
	Holder
	address string
}

// NewTable returns an empty table, whose sockets outlive the agent in kept.
func NewTable(kept *keep.Store) *Table {
	return &Table{kept: kept, fds: map[string]int{}, rows: map[int][]hold{}}
}

func keptName(address string) string { return "l" + strings.ReplaceAll(address, ":", "_") }

// Acquire returns a descriptor of the socket at the address, which the caller
// closes. An app's rows share one socket.
func (t *Table) Acquire(holder Holder, address Address) (int, error) {
	key := address.HostPort
	t.CloseUnheld() // one of them may be in the way
	t.binding.Lock()
	defer t.binding.Unlock()
	if owner := t.otherOwner(holder, key); owner != "" {
		return 0, fmt.Errorf("cannot listen on %s: %w, by the app %s", key, syscall.EADDRINUSE, owner)
	}
	if _, bound := t.fds[key]; !bound {
		fd, err := bind(address)
		if errors.Is(err, syscall.EADDRINUSE) && t.dropStale(holder, key) {
			fd, err = bindOnceFree(address)
		}
		if own := t.heldOnPort(holder.App, key); errors.Is(err, syscall.EADDRINUSE) && own != "" {
			return 0, fmt.Errorf("cannot listen on %s: %w, by this app on %s; use one host for the port, also to look whether it is free", key, err, own)
		}
		if err != nil {
			return 0, fmt.Errorf("cannot listen on %s: %w", key, err)
		}
		t.fds[key] = fd
		t.kept.Keep(keptName(key), fd)
	}
	t.add(hold{holder, key})
	return keep.DupFD(t.fds[key])
}

// bindOnceFree is for a port that the table has just closed. The keeper closes its copy a moment later.
func bindOnceFree(address Address) (int, error) {
	fd, err := bind(address)
	for wait := time.Millisecond; errors.Is(err, syscall.EADDRINUSE) && wait < 500*time.Millisecond; wait *= 2 {
		time.Sleep(wait)
		fd, err = bind(address)
	}
	return fd, err
}

func bind(address Address) (int, error) {
	network := "tcp"
	if strings.HasPrefix(address.HostPort, "0.0.0.0:") { // Go would take it for both versions
		network = "tcp4"
	} else if address.IPv6Only {
		network = "tcp6"
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false) // apps expect plain TCP's socket options
	listener, err := config.Listen(context.Background(), network, address.HostPort)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return 0, errno
	} else if err != nil {
		return 0, err
	}
	defer listener.Close()
	fd, err := keep.Dup(listener.(*net.TCPListener))
	if err != nil {
		return 0, err
	}
	return fd, syscall.SetNonblock(fd, false) // as systemd passes it
}

func (t *Table) otherOwner(holder Holder, address string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.ContainsFunc(t.rows[holder.ID], func(h hold) bool { return h.address == address }) {
		return ""
	}
	owner := ""
	for _, holds := range t.rows {
		for _, h := range holds {
			if h.address == address && h.App == holder.App {
				return ""
			} else if h.address == address {
				owner = h.App
			}
		}
	}
	return owner
}

// heldOnPort returns an address that the app holds on the same port as address, if any.
func (t *Table) heldOnPort(app, address string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, holds := range t.rows {
		if at := slices.IndexFunc(holds, func(h hold) bool { return h.App == app && samePort(h.address, address) }); at >= 0 {
			return holds[at].address
		}
	}
	return ""
}

func samePort(a, b string) bool { return strings.HasSuffix(a, b[strings.LastIndexByte(b, ':'):]) }

// dropStale closes the app's sockets on the same port as address. It has moved
// to another host, and a socket kept for its return would keep it from starting.
// A worker that still serves there has a descriptor of its own.
func (t *Table) dropStale(holder Holder, address string) (dropped bool) {
	t.mu.Lock()
	for id, holds := range t.rows {
		t.rows[id] = slices.DeleteFunc(holds, func(h hold) bool {
			return h.App == holder.App && h.Gen == 0 && samePort(h.address, address)
		})
	}
	t.mu.Unlock()
	return t.closeUnheld()
}

func (t *Table) add(h hold) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.rows[h.ID], h) {
		t.rows[h.ID] = append(t.rows[h.ID], h)
	}
}

// Restore gives the holder a socket that the last agent kept, if that is still there.
func (t *Table) Restore(holder Holder, address string) {
	t.binding.Lock()
	defer t.binding.Unlock()
	if fd, ok := t.kept.Claim(keptName(address)); ok {
		t.fds[address] = fd
	}
	if _, bound := t.fds[address]; bound {
		t.add(hold{holder, address})
	}
}

// Held lists the addresses that a row holds. It does not wait for I/O.
func (t *Table) Held(id int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var addresses []string
	for _, h := range t.rows[id] {
		addresses = append(addresses, h.address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Bequeath turns the holds of an incarnation that is over into its row's, with gen 0.
func (t *Table) Bequeath(id int, gen uint64) {
	t.mu.Lock()
	holds := slices.Clone(t.rows[id])
	t.mu.Unlock()
	for _, h := range holds {
		if h.Gen == gen {
			h.Gen = 0
			t.add(h)
		}
	}
	t.Retain(id, func(other uint64) bool { return other != gen })
}

// Retain ends a row's holds but those of the gens that keep accepts, and reports
// whether any ended. It does not wait for I/O: [Table.CloseUnheld] does that.
func (t *Table) Retain(id int, keep func(gen uint64) bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := len(t.rows[id])
	kept := slices.DeleteFunc(t.rows[id], func(h hold) bool { return !keep(h.Gen) })
	if t.rows[id] = kept; len(kept) == 0 {
		delete(t.rows, id)
	}
	return len(kept) < before
}

// CloseUnheld closes the sockets that nobody holds.
func (t *Table) CloseUnheld() {
	t.binding.Lock()
	defer t.binding.Unlock()
	t.closeUnheld()
}

func (t *Table) closeUnheld() bool {
	unheld := maps.Clone(t.fds)
	t.mu.Lock()
	for _, holds := range t.rows {
		for _, h := range holds {
			delete(unheld, h.address)
		}
	}
	t.mu.Unlock()
	for address := range unheld {
		delete(t.fds, address)
		t.kept.Close(keptName(address))
	}
	return len(unheld) > 0
}
