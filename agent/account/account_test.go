package account

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"threepm/policy/spec"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func accountFor(t *testing.T, patch spec.Patch) (*Account, error) {
	t.Helper()
	s, err := spec.Default().With(patch)
	must(t, err)
	return For(&s)
}

func TestTheAgentsOwnAccountIsNil(t *testing.T) {
	a, err := accountFor(t, spec.Patch{})
	if a != nil || err != nil || a.UID() != os.Geteuid() {
		t.Errorf("got %v, %v", a, err)
	}
	if err := a.Guard("/x", func() error { return fs.ErrClosed }); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("the work's error became %v", err)
	}
}

func TestUnknownNames(t *testing.T) {
	for key, want := range map[string]string{"user": "/etc/passwd", "group": "/etc/group"} {
		// To the kernel that number means "no change", which would leave the app root.
		for _, name := range []string{"no-such-name", "4294967295"} {
			if _, err := accountFor(t, spec.Patch{key: name}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s: %v", key, name, err)
			}
		}
	}
}
