// Package watch owns noticing that an app's files have changed.
//
// It watches folders and never files, so a file that is replaced stays watched
// and costs nothing. All apps share one inotify instance, which is open only
// while one of them is watched.
package watch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"threepm/policy/spec"
)

const (
	// minQuiet is the shortest pause that ends a burst of changes.
	minQuiet = 200 * time.Millisecond
	// retryPause is the wait before a scan that failed is tried again.
	retryPause = 30 * time.Second
)

// errOutOfReach is for a folder that has gone or may not be read.
var errOutOfReach = errors.New("out of reach")

// A handle is the kernel's name for a watched folder.
type handle int32

// An event is what happened to one name in a folder.
type event struct {
	in     handle
	name   string
	kind   kind
	folder bool
}

type kind int

const (
	written    kind = iota
	relabelled      // its times, mode or owner changed
	arrived
	deleted
	movedAway
	unwatched  // the folder itself has gone
	overflowed // events were lost
)

// A Plan says what to watch for one app.
type Plan struct {
	Cwd     string
	Paths   []string // files, folders and globs, from Cwd
	Ignores spec.Ignores
	Delay   time.Duration
	Home    string // 3pm's, which is never watched

	// Changed gets the last file of each burst. Trouble gets what keeps changes
	// from being seen. Neither may block.
	Changed func(path string)
	Trouble func(error)
}

// A Hub watches for any number of apps. The zero value is ready, and is safe for
// concurrent use.
type Hub struct {
	outputs atomic.Pointer[outputs]

	mu     sync.Mutex
	kernel *kernel // nil while there is no tree
	trees  []*tree
}

// SetOutputs names the logs and pid files that 3pm writes, which are no change
// to any app. It does no I/O and never waits.
func (h *Hub) SetOutputs(paths []string) { h.outputs.Store(new(newOutputs(paths))) }

// Watch carries out a plan until ctx ends. It returns once the watches are in
// place, or Trouble has been told why not.
func (h *Hub) Watch(ctx context.Context, plan Plan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := &tree{Plan: plan, hub: h, ctx: ctx, reported: time.Now()}
	t.timer = time.AfterFunc(retryPause, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		t.settle()
	})
	t.timer.Stop()
	h.trees = append(h.trees, t)
	t.scan(nil)
	t.reportMissing()
	context.AfterFunc(ctx, func() { h.drop(t) })
}

func (h *Hub) drop(t *tree) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t.timer.Stop()
	h.trees = slices.DeleteFunc(h.trees, func(other *tree) bool { return other == t })
	if len(h.trees) > 0 {
		h.release(t.posts)
	} else if h.kernel != nil {
		h.kernel.close()
		h.kernel = nil
	}
}

func (h *Hub) add(folder string, contents bool) (handle, error) {
	if h.kernel == nil {
		k, err := openKernel()
		if err != nil {
			return 0, err
		}
		h.kernel = k
		go k.read(func(batch []event) { h.deliver(k, batch) })
	}
	return h.kernel.add(folder, contents)
}

// release gives up those of the folders that no tree watches.
func (h *Hub) release(folders map[handle][]post) {
	for folder := range folders {
		if !slices.ContainsFunc(h.trees, func(t *tree) bool { return t.posts[folder] != nil }) {
			h.kernel.remove(folder)
		}
	}
}

func (h *Hub) deliver(from *kernel, batch []event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if from != h.kernel { // its handles mean nothing to its successor
		return
	}
	for _, t := range h.trees {
		for _, e := range batch {
			t.handle(e)
		}
	}
}
