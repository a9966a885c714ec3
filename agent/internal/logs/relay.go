// Package logs owns the way from an app's output to its files.
//
// An app writes to named FIFOs that it also holds open for reading, so it never
// gets SIGPIPE, whatever becomes of the agent. Bytes leave a FIFO only once they
// are in their files, so an agent that is killed loses none. Plain output with
// one file is spliced, which does both in one step. Anything else is looked at,
// appended and then consumed, so a kill may repeat one batch.
package logs

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"threepm/agent/account"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/poll"
)

// A Relay carries the output of every row. It is safe for concurrent use.
type Relay struct {
	dir     string // of the FIFOs
	poller  *poll.Poller
	kept    *keep.Store
	log     *slog.Logger
	journal journalQueue
	mirror  atomic.Pointer[mirror]
	grown   atomic.Int32 // pipes of floodPipeSize
	moving  sync.RWMutex // shared by the batches on their way
	holding sync.RWMutex // shared by the streams that have read ahead

	mu    sync.Mutex
	rows  map[int]*pair
	files map[string]*file
}

// A pair is a row's standard output and standard error.
type pair [2]*stream

// New returns a relay that makes its FIFOs in dir.
func New(dir string, poller *poll.Poller, kept *keep.Store, log *slog.Logger) *Relay {
	return &Relay{dir: dir, poller: poller, kept: kept, log: log, rows: map[int]*pair{}, files: map[string]*file{}}
}

// Direct sends a row's output, from now on, where route says. owner is the
// app's user. It fails if a file cannot be opened; output is then dropped and
// counted until it can.
func (r *Relay) Direct(route Route, owner *account.Account) error {
	streams := r.pair(route.ID)
	return cmp.Or(streams[0].direct(route, owner), streams[1].direct(route, owner))
}

// Empty truncates the files of a route.
func (r *Relay) Empty(route Route, owner *account.Account) error {
	r.Settle(route.ID)
	var errs []error
	for _, d := range files(owner, route.Out, route.Error, route.Both) {
		f := r.acquire(d.Path)
		errs = append(errs, f.empty(&d))
		r.release(f)
	}
	return cmp.Or(errs...)
}

// Pause returns once no batch is half written. None starts until resume.
func (r *Relay) Pause() (resume func()) {
	r.holding.Lock()
	r.moving.Lock()
	return func() {
		r.moving.Unlock()
		r.holding.Unlock()
	}
}

// Ends opens the app's ends of a row's FIFOs, after [Relay.Direct], for a new
// incarnation. The caller closes them.
func (r *Relay) Ends(id int) (stdout, stderr int, err error) {
	streams := r.pair(id)
	if stdout, err = streams[0].openEnd(); err != nil {
		return 0, 0, err
	}
	if stderr, err = streams[1].openEnd(); err != nil {
		syscall.Close(stdout)
	}
	return stdout, stderr, err
}

// Settle carries all that a row has written so far to its files, and returns
// the last lines of its standard error since [Relay.Ends].
func (r *Relay) Settle(id int) (stderr []string) {
	streams := r.lookup(id)
	if streams == nil {
		return nil
	}
	for _, s := range streams {
		s.settle()
	}
	return streams[1].tail()
}

// Dropped returns how many bytes of a row's output could not be written. It
// does not wait for I/O.
func (r *Relay) Dropped(id int) int64 {
	streams := r.lookup(id)
	if streams == nil {
		return 0
	}
	return streams[0].dropped.Load() + streams[1].dropped.Load()
}

// Close settles a row that is gone, and removes its FIFOs.
func (r *Relay) Close(id int) error {
	r.mu.Lock()
	streams := r.rows[id]
	delete(r.rows, id)
	r.mu.Unlock()
	if streams == nil {
		return nil
	}
	return errors.Join(streams[0].close(), streams[1].close())
}

func (r *Relay) lookup(id int) *pair {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rows[id]
}

func (r *Relay) pair(id int) *pair {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rows[id] == nil {
		r.rows[id] = &pair{
			{relay: r, name: fmt.Sprint("o", id), pipe: pipe{fd: -1}, voice: &voice{}},
			{relay: r, name: fmt.Sprint("e", id), stderr: true, pipe: pipe{fd: -1}, voice: &voice{}},
		}
	}
	return r.rows[id]
}

func (r *Relay) fifo(name string) string { return filepath.Join(r.dir, name+".fifo") }

// acquire returns the one file value for a path, so that its writers take turns.
func (r *Relay) acquire(path string) *file {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files[path] == nil {
		r.files[path] = &file{path: path}
	}
	r.files[path].writers.Add(1)
	return r.files[path]
}

func (r *Relay) release(f *file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.writers.Add(-1) == 0 {
		f.letGo() // nobody is left to lock it against
		delete(r.files, f.path)
	}
}
