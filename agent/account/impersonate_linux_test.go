//go:build !portable

package account

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"threepm/policy/spec"
)

const stranger = 54321 // has no entry in /etc/passwd

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() == 0 {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("needs root")
	}
	t.Skip("needs root")
}

func TestFor(t *testing.T) {
	needRoot(t)
	for _, c := range []struct {
		patch    spec.Patch
		uid, gid uint32
		user     string
	}{
		{spec.Patch{"user": "root"}, 0, 0, "root"},
		{spec.Patch{"user": "0", "group": "77"}, 0, 77, "root"},
		{spec.Patch{"user": "54321"}, stranger, stranger, "54321"},
		{spec.Patch{"user": "54321", "group": "root"}, stranger, 0, "54321"},
		{spec.Patch{"group": "77"}, 0, 77, ""},
	} {
		a, err := accountFor(t, c.patch)
		must(t, err)
		if a.Uid != c.uid || a.Gid != c.gid || a.Env["USER"] != c.user {
			t.Errorf("%v: got %+v", c.patch, a)
		}
	}
}

// tree makes a folder that anyone may enter, with folders of several kinds.
func tree(t *testing.T) string {
	t.Helper()
	needRoot(t)
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755)))
	for name, mode := range map[string]fs.FileMode{"roots": 0o700, "theirs": 0o755, "open": 0o777, "sticky": 0o777 | fs.ModeSticky} {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.Mkdir(path, 0), os.Chmod(path, mode), os.Mkdir(path+"/sub", 0o755)))
	}
	must(t, os.Chown(dir+"/theirs", stranger, stranger))
	for link, target := range map[string]string{"to-roots": dir + "/roots", "to-theirs": "theirs", "loop": "loop", "theirs/to-roots": "../roots"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	return dir
}

func TestOnlyRootSteers(t *testing.T) {
	dir := tree(t)
	for path, want := range map[string]bool{
		"roots/a.log": true, "roots/new/a.log": true, "to-roots/a.log": true, "sticky/sub/a.log": true,
		"theirs/a.log": false, "theirs/sub/a.log": false, "to-theirs/a.log": false, "theirs/to-roots/a.log": false,
		"open/sub/a.log": false, "sticky/a.log": false, "loop/a.log": false,
	} {
		if got := onlyRootSteers("/", strings.Split(dir+"/"+path, "/"), 40); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}

func TestGuardLendsNoRights(t *testing.T) {
	dir := tree(t)
	a, err := accountFor(t, spec.Patch{"user": "54321"})
	must(t, err)
	create := func(name string) error {
		path := filepath.Join(dir, name)
		return a.Guard(path, func() error { return os.WriteFile(path, nil, 0o600) })
	}
	if err := create("theirs/to-roots/a.log"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("through the user's link: %v", err)
	}
	// In this order, the second also shows that root has its rights back.
	for _, c := range []struct {
		name  string
		owner uint32
	}{{"theirs/a.log", stranger}, {"roots/a.log", 0}} {
		must(t, create(c.name))
		var stat syscall.Stat_t
		if must(t, syscall.Stat(filepath.Join(dir, c.name), &stat)); stat.Uid != c.owner {
			t.Errorf("%s belongs to %d, want %d", c.name, stat.Uid, c.owner)
		}
	}
}
