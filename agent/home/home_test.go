package home

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

func TestFind(t *testing.T) {
	cwd := t.TempDir()
	t.Chdir(cwd)
	t.Setenv("HOME", "/home/ada")
	unset := Dir("/home/ada/.3pm")
	if os.Geteuid() == 0 {
		unset = "/var/lib/3pm"
	}
	for value, want := range map[string]Dir{"": unset, "/srv/3pm/": "/srv/3pm", "state": Dir(cwd + "/state")} {
		t.Setenv(Variable, value)
		if got, err := Find(); got != want || err != nil {
			t.Errorf("with %s=%q: got %s, %v; want %s", Variable, value, got, err, want)
		}
	}
}

func TestPrepareMakesAPrivateHome(t *testing.T) {
	readable := t.TempDir()
	must(t, os.Chmod(readable, 0o755))
	for _, dir := range []Dir{Dir(t.TempDir() + "/new/home"), Dir(readable)} {
		must(t, dir.Prepare())
		must(t, dir.Prepare())
		for _, path := range []string{string(dir), dir.Logs(), dir.Run()} {
			wantMode(t, path, 0o700)
		}
	}
}

func TestPrepareRefuses(t *testing.T) {
	shared, file := t.TempDir(), filepath.Join(t.TempDir(), "file")
	must(t, os.Chmod(shared, 0o775))
	must(t, os.WriteFile(file, nil, 0o600))
	remedies := map[string]string{shared: "chmod 700", file: Variable}
	if os.Geteuid() == 0 { // only root can give a folder away
		foreign := t.TempDir()
		must(t, os.Chown(foreign, 12345, -1))
		remedies[foreign] = "belongs to uid 12345"
	}
	for dir, want := range remedies {
		if err := Dir(dir).Prepare(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that says %q", dir, err, want)
		}
	}
}

func TestSocket(t *testing.T) {
	for name, folder := range map[string]string{"short": "h", "longer than an address": strings.Repeat("h", 200)} {
		t.Run(name, func(t *testing.T) {
			dir := Dir(filepath.Join(t.TempDir(), folder))
			must(t, dir.Prepare())
			stale, err := dir.Listen()
			must(t, err)
			must(t, stale.Close())
			if _, err := dir.Dial(t.Context()); err == nil {
				t.Fatal("a closed socket answers")
			}

			listener, err := dir.Listen()
			must(t, err)
			defer listener.Close()
			wantMode(t, dir.Socket(), 0o600)
			conn, err := dir.Dial(t.Context())
			must(t, err)
			must(t, conn.Close())
		})
	}
}
