package watch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// A tree is a plan being carried out. The hub's lock guards it.
type tree struct {
	Plan
	hub *Hub
	ctx context.Context

	roots    []*root
	posts    map[handle][]post
	realHome string
	// stale says that the posts may not match the folders, and want a scan.
	stale bool
	fault error // of the last scan

	timer    *time.Timer
	changed  string    // the last file of the burst in progress
	quietAt  time.Time // when that burst is over
	reported time.Time // when the one before it was
}

// A post is a reason to watch a folder.
type post struct {
	root *root
	// path is the folder's, from the root. For a folder on the way to the root it
	// is empty, and step is the only name that matters.
	path, step string
}

func (t *tree) handle(e event) {
	switch e.kind {
	case overflowed:
		t.scan(func(r *root, path string) {
			if _, changed := stamps(filepath.Join(r.real, path)); changed.After(t.reported) {
				t.note(r, path)
			}
		})
	case unwatched:
		delete(t.posts, e.in)
	default:
		for _, p := range t.posts[e.in] {
			switch p.step {
			case "":
				t.handleWithin(p.root, filepath.Join(p.path, e.name), e)
			case e.name:
				t.handleOnWay(p.root, e)
			}
		}
	}
}

func (t *tree) handleWithin(r *root, path string, e event) {
	switch {
	case e.name == "" || t.ignores(r, path, e.folder):
	case !e.folder:
		if e.kind != relabelled || touched(filepath.Join(r.real, path)) {
			t.note(r, path)
		}
	case e.kind == arrived: // an empty folder is no change, so a folder for logs can be made
		if err := t.walk(r, path, t.note); err != nil {
			t.fail(err)
		}
	case e.kind == movedAway:
		t.stale = true
		t.note(r, path)
	}
}

func (t *tree) handleOnWay(r *root, e event) {
	switch {
	case t.hub.isOutput(r.path):
	case e.kind != written && e.kind != relabelled:
		t.stale = true
		t.note(r, ".")
	case !e.folder && (e.kind == written || touched(r.real)):
		t.note(r, ".")
	}
}

// touched tells a touch from a change of mode or owner.
func touched(path string) bool {
	modified, changed := stamps(path)
	return modified.Equal(changed)
}

// note begins or prolongs a burst.
func (t *tree) note(r *root, path string) {
	quiet := max(t.Delay, minQuiet)
	t.changed, t.quietAt = filepath.Join(r.path, path), time.Now().Add(quiet)
	t.timer.Reset(quiet)
}

// settle ends a burst, or the wait after a failed scan.
func (t *tree) settle() {
	if t.ctx.Err() != nil || time.Now().Before(t.quietAt) {
		return
	}
	if t.stale {
		t.scan(nil) // before the restart, so that nothing after it is missed
	}
	changed := t.changed
	t.changed, t.reported = "", time.Now()
	// While its folder is being replaced, the app could be stopped but not started.
	if _, err := os.Stat(t.Cwd); changed != "" && err == nil {
		t.Changed(t.fromCwd(changed))
	}
}

// fail reports a fault once, and sees to another try.
func (t *tree) fail(err error) {
	if t.fault == nil {
		t.Trouble(fmt.Errorf("some changes will go unseen: %w (3pm tries again every %s)", err, retryPause))
	}
	t.fault, t.stale = err, true
	if !time.Now().Before(t.quietAt) { // the end of a burst brings its own
		t.timer.Reset(retryPause)
	}
}

// fromCwd shortens a path, unless it is the app's folder itself.
func (t *tree) fromCwd(path string) string {
	if relative, err := filepath.Rel(t.Cwd, path); err == nil && relative != "." {
		return relative
	}
	return path
}
