package guest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"threepm/integration/guest/internal/vm"
	"threepm/integration/internal/harness"
)

func TestGuests(t *testing.T) {
	harness.Need(t, append(vm.Tools(), "jq")...)
	if os.Geteuid() != 0 {
		if os.Getenv("CI") == "true" {
			t.Fatal("needs root, which CI must run as")
		}
		t.Skip("needs root, to build the guests' images")
	}
	deb, err := buildDeb(t.TempDir())
	check(t, err)
	for _, suite := range []string{"bookworm", "trixie"} {
		t.Run(suite, func(t *testing.T) {
			t.Parallel()
			guest := boot(t, suite)
			install(t, guest, deb)
			t.Run("root", func(t *testing.T) { runScripts(t, guest, "root", "testdata/each") })
			t.Run("app", func(t *testing.T) { runScripts(t, guest, "app", "testdata/each") })
			t.Run("once", func(t *testing.T) { runScripts(t, guest, "root", "testdata/once") })
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildDeb(dir string) (string, error) {
	if output, err := exec.Command("../../packaging/build", "--arch", "amd64", "--format", "deb", dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("packaging/build: %w\n%s", err, output)
	}
	debs, err := filepath.Glob(filepath.Join(dir, "*amd64.deb"))
	if len(debs) != 1 {
		return "", fmt.Errorf("packaging/build wrote %q, want one amd64 .deb", debs)
	}
	return debs[0], err
}

func boot(t *testing.T, suite string) *machine {
	image, err := vm.Build(t.Context(), suite)
	check(t, err)
	guest, err := vm.Boot(image, t.TempDir())
	check(t, err)
	m := &machine{Guest: guest, shells: map[string]*vm.Shell{}}
	t.Cleanup(func() {
		m.logoutAll()
		m.Close()
		if t.Failed() {
			t.Log("console:\n" + strings.ReplaceAll(m.Console(), "\x1b", ""))
		}
	})
	return m
}

// install installs the package, which stays at /srv/3pm.deb, and puts the test apps in /srv/apps.
func install(t *testing.T, m *machine, deb string) {
	file, err := os.Open(deb)
	check(t, err)
	defer file.Close()
	check(t, m.Put(t.Context(), "/srv/3pm.deb", file))
	check(t, m.must("root", "dpkg --install /srv/3pm.deb && mkdir /srv/apps && cd /srv/apps"))
	check(t, m.copyFiles("root", "../testdata/apps"))
	check(t, m.copyFiles("root", "testdata/apps"))
}

func runScripts(t *testing.T, m *machine, user, dir string) {
	testscript.RunT(inTurn{t}, testscript.Params{
		Dir:   dir,
		Setup: func(env *testscript.Env) error { return begin(env, m, user) },
		Cmds:  commands(),
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return user == "root", nil
		},
	})
}

// inTurn runs scripts one after the other, as they share a guest.
type inTurn struct{ *testing.T }

func (inTurn) Parallel() {}

func (inTurn) Verbose() bool { return testing.Verbose() }

func (t inTurn) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(inTurn{t}) })
}
