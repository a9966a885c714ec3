package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A root is one of a plan's paths.
type root struct {
	path string // absolute
	real string // without symlinks; empty while it leads nowhere
	glob string // if set, the files beneath it that matter
}

func newRoot(cwd, text string) *root {
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(cwd, path)
	}
	if _, err := os.Lstat(absolute(text)); err == nil || !strings.ContainsAny(text, "*?[{") {
		return &root{path: absolute(text)}
	}
	base, glob := doublestar.SplitPattern(filepath.Clean(text))
	return &root{path: absolute(base), glob: glob}
}

// scan sets the posts anew. If found is set, it gets every file that matters.
func (t *tree) scan(found func(*root, string)) {
	old := t.posts
	defer t.hub.release(old)
	t.posts, t.roots, t.stale = map[handle][]post{}, nil, false
	t.realHome, _ = filepath.EvalSymlinks(t.Home) // one that has gone is in no tree
	for _, text := range t.Paths {
		r := newRoot(t.Cwd, text)
		t.roots = append(t.roots, r)
		if err := t.plant(r, found); err != nil {
			t.fail(err)
			return
		}
	}
	t.fault = nil
}

// plant follows a root's path as the kernel would, and watches each step, so
// that a link that is repointed or a folder that is replaced gets noticed.
func (t *tree) plant(r *root, found func(*root, string)) error {
	const maxLinks = 40
	at, steps := "/", strings.Split(r.path, "/")
	for links := 0; len(steps) > 0; {
		step := steps[0]
		steps = steps[1:]
		next := filepath.Join(at, step)
		if step == "" || step == "." || step == ".." {
			at = next
			continue
		}
		if err := t.post(at, post{root: r, step: step}, false); err != nil && !errors.Is(err, errOutOfReach) {
			return err
		}
		if target, err := os.Readlink(next); err == nil && links < maxLinks {
			links, steps = links+1, append(strings.Split(target, "/"), steps...)
			if filepath.IsAbs(target) {
				at = "/"
			}
			continue
		}
		at = next
	}
	info, err := os.Stat(at)
	if err != nil {
		return nil //nolint:nilerr // its arrival will be seen
	}
	if r.real = at; info.IsDir() {
		return t.walk(r, ".", found)
	}
	if found != nil && !t.hub.isOutput(r.path) {
		found(r, ".")
	}
	if err := t.post(filepath.Dir(at), post{root: r, step: filepath.Base(at)}, true); !errors.Is(err, errOutOfReach) {
		return err
	}
	return nil
}

// walk watches a folder and those beneath it. Each is watched before it is
// read, so no file slips in between.
func (t *tree) walk(r *root, path string, found func(*root, string)) error {
	folder := filepath.Join(r.real, path)
	if folder == t.realHome || t.ctx.Err() != nil {
		return nil //nolint:nilerr // a watch that was called off has not failed
	}
	if err := t.post(folder, post{root: r, path: path}, true); errors.Is(err, errOutOfReach) {
		return nil
	} else if err != nil {
		return err
	}
	var folders []string
	eachEntry(folder, func(entry fs.DirEntry) {
		if !entry.IsDir() && found == nil {
			return
		}
		switch child := filepath.Join(path, entry.Name()); {
		case t.ignores(r, child, entry.IsDir()):
		case entry.IsDir():
			folders = append(folders, child)
		default:
			found(r, child)
		}
	})
	for _, child := range folders {
		if err := t.walk(r, child, found); err != nil {
			return err
		}
	}
	return nil
}

// eachEntry reads a folder of any size in little memory. One that has gone is empty.
func eachEntry(folder string, visit func(fs.DirEntry)) {
	file, err := os.Open(folder + "/") // the slash refuses a FIFO that took its place
	if err != nil {
		return
	}
	defer file.Close()
	for err == nil {
		var entries []fs.DirEntry
		entries, err = file.ReadDir(256)
		for _, entry := range entries {
			visit(entry)
		}
	}
}

func (t *tree) post(folder string, p post, contents bool) error {
	h, err := t.hub.add(folder, contents)
	if err == nil && !slices.Contains(t.posts[h], p) {
		t.posts[h] = append(t.posts[h], p)
	}
	return err
}

// reportMissing guards against a mistyped path.
func (t *tree) reportMissing() {
	for _, r := range t.roots {
		if r.real == "" && t.fault == nil {
			t.Trouble(fmt.Errorf("%s is not there; it is watched once it is", r.path))
		}
	}
}
