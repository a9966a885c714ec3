//go:build portable || !linux

package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// A kernel is an fsnotify watcher. That knows a folder by its path, so a watch
// is made anew when a folder moves or another takes its place.
type kernel struct {
	watcher *fsnotify.Watcher

	mu      sync.Mutex
	last    handle
	folders map[string]watched
	paths   map[handle]string
	inodes  map[inode]handle
	moved   string // the last folder that moved away, of which it and its parent both tell
}

type watched struct {
	handle handle
	inode  inode
}

type inode struct{ device, number uint64 }

func openKernel() (*kernel, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	return &kernel{watcher: watcher, folders: map[string]watched{}, paths: map[handle]string{}, inodes: map[inode]handle{}}, nil
}

// add watches a folder and its files. A folder has one handle however often it is added.
func (k *kernel) add(folder string, _ bool) (handle, error) {
	var stat unix.Stat_t
	if unix.Lstat(folder, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return 0, errOutOfReach
	}
	id := inode{uint64(stat.Dev), stat.Ino} //nolint:unconvert // its type varies with the system
	k.mu.Lock()
	defer k.mu.Unlock()
	w := k.folders[folder]
	if w.inode != id {
		k.forget(w.handle)
		k.forget(k.inodes[id])
		k.last++
		w = watched{k.last, id}
	}
	switch err := k.watcher.Add(folder); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return 0, errOutOfReach
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return 0, fmt.Errorf("%w; each watched file stays open, so put large folders in ignore_watch", err)
	case err != nil:
		return 0, fmt.Errorf("cannot watch %s: %w", folder, err)
	}
	k.folders[folder], k.paths[w.handle], k.inodes[id] = w, folder, w.handle
	return w.handle, nil
}

func (k *kernel) remove(h handle) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.forget(h)
}

func (k *kernel) forget(h handle) {
	if folder, ok := k.paths[h]; ok {
		_ = k.watcher.Remove(folder) // a deleted folder has taken its watch along
		delete(k.inodes, k.folders[folder].inode)
		delete(k.folders, folder)
		delete(k.paths, h)
	}
}

func (k *kernel) close() { k.watcher.Close() }

// read delivers batches of events until the kernel is closed.
func (k *kernel) read(deliver func([]event)) {
	go func() {
		for err := range k.watcher.Errors {
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				go deliver([]event{{kind: overflowed}}) // fsnotify may hold its lock until this loop is back
			}
		}
	}()
	for e := range k.watcher.Events {
		deliver(k.translate(e))
	}
}

func (k *kernel) translate(from fsnotify.Event) []event {
	k.mu.Lock()
	defer k.mu.Unlock()
	path := filepath.Clean(from.Name)
	own, isWatched := k.folders[path]
	info, err := os.Lstat(path)
	e := event{in: k.folders[filepath.Dir(path)].handle, name: filepath.Base(path), kind: kindOf(from.Op), folder: isWatched}
	switch {
	case path == k.moved && e.kind == movedAway:
		return nil
	case path == k.moved && e.kind == arrived:
		k.moved = ""
	case isWatched && e.kind == movedAway:
		k.moved = path
	}
	if err == nil {
		e.folder = info.IsDir()
	} else if isWatched && e.kind == deleted {
		k.forget(own.handle)
		return []event{e, {in: own.handle, kind: unwatched}}
	}
	return []event{e}
}

func kindOf(op fsnotify.Op) kind {
	switch {
	case op.Has(fsnotify.Create):
		return arrived
	case op.Has(fsnotify.Rename):
		return movedAway
	case op.Has(fsnotify.Remove):
		return deleted
	case op.Has(fsnotify.Write):
		return written
	default:
		return relabelled
	}
}
