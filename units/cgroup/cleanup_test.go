package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// nest makes a chain of cgroups below g, and returns the deepest.
func nest(f *fake, g Group, names ...string) Group {
	for _, name := range names {
		g = g.Child(name)
		_ = f.mkdir(g.path)
	}
	return g
}

func TestCleanupKillsAndRemovesDeepestFirst(t *testing.T) {
	f, h := newFake()
	leaf := prepare(t, h, api(1), Limits{})
	f.dirs[nest(f, leaf, "a", "b").path]["cgroup.procs"] = "40\n"
	f.log = nil
	err := leaf.kill(func(pid int) { t.Errorf("signalled %d despite cgroup.kill", pid) })
	if err := errors.Join(err, leaf.Remove(), leaf.Remove()); err != nil {
		t.Fatal(err)
	}
	if want := []string{"cgroup.kill=1", "rmdir b", "rmdir a", "rmdir " + api(1).String()}; !slices.Equal(f.log, want) {
		t.Errorf("got %q, want %q", f.log, want)
	}
}

func TestWithoutCgroupKillMembersAreKilledWhileFrozen(t *testing.T) {
	for _, freezer := range []bool{true, false} {
		f, h := newFake()
		leaf := prepare(t, h, api(1), Limits{})
		f.dirs[leaf.path]["cgroup.procs"] = fmt.Sprintf("0\n1\n%d\n5000001\n", os.Getpid())
		f.dirs[nest(f, leaf, "a").path]["cgroup.procs"] = "5000002\n"
		delete(f.dirs[leaf.path], "cgroup.kill")
		want := []string{"cgroup.freeze=1", "kill 5000001", "kill 5000002", "cgroup.freeze=0"}
		if !freezer {
			delete(f.dirs[leaf.path], "cgroup.freeze")
			want = want[1:3]
		}
		f.log = nil
		err := leaf.kill(func(pid int) {
			f.log = append(f.log, fmt.Sprint("kill ", pid))
			f.empty(leaf.path)
		})
		if err != nil || !slices.Equal(f.log, want) {
			t.Errorf("got %q, %v; want %q", f.log, err, want)
		}
	}
}

func TestCleanupGivesUpOnAMemberThatWillNotDie(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, h := newFake()
		leaf := prepare(t, h, api(1), Limits{})
		f.dirs[leaf.path]["cgroup.procs"] = "40\n"
		delete(f.dirs[leaf.path], "cgroup.kill")
		start := time.Now()
		if err := leaf.kill(func(int) {}); err == nil || time.Since(start) != deathWait {
			t.Errorf("kill: %v after %v", err, time.Since(start))
		}
		start = time.Now()
		if err := leaf.Remove(); !errors.Is(err, syscall.EBUSY) || time.Since(start) != 180*time.Millisecond {
			t.Errorf("Remove: %v after %v", err, time.Since(start))
		}
	})
}

func TestNestedCgroupsAreWalkedWithinBounds(t *testing.T) {
	f, h := newFake()
	deep, wide := prepare(t, h, api(1), Limits{}), prepare(t, h, api(2), Limits{})
	deepest := nest(f, deep, slices.Repeat([]string{"d"}, 9)...)
	if err := deep.remove(); !errors.Is(err, syscall.EBUSY) || f.dirs[deepest.path] == nil {
		t.Errorf("with nine levels: %v", err)
	}
	if err := errors.Join(deepest.Discard(), deep.remove()); err != nil {
		t.Errorf("with eight levels: %v", err)
	}
	for i := range 1100 {
		nest(f, wide, strconv.Itoa(i))
	}
	if got := len(wide.nested()); got != 1024 {
		t.Errorf("walked %d cgroups", got)
	}
}

func TestRemoveFollowsNoSymlink(t *testing.T) {
	leaf, elsewhere := t.TempDir(), t.TempDir()
	err := errors.Join(
		os.Mkdir(filepath.Join(elsewhere, "kept"), 0o755),
		os.MkdirAll(filepath.Join(leaf, "a", "b"), 0o755),
		os.Symlink(elsewhere, filepath.Join(leaf, "link")))
	if err != nil {
		t.Fatal(err)
	}
	_ = At(leaf).remove() // the link keeps an ordinary directory from going
	if left, kept := At(leaf).Children(), At(elsewhere).Children(); len(left) != 0 || len(kept) != 1 {
		t.Errorf("left %q in the leaf and %q behind the link", left, kept)
	}
}

func TestOnlyEmptyOlderLeavesOfTheRowAreSwept(t *testing.T) {
	f, h := newFake()
	nest(f, prepare(t, h, api(1), Limits{}), "a")
	prepare(t, h, api(9), Limits{})
	kept := []string{"api-1-0", "api-1-0-g1"} // named before lineages
	for _, name := range []Name{
		api(2), api(10), api(11),
		{App: "api", ID: 1, Instance: 1, Lineage: lineage, Gen: 1},
		{App: "api", ID: 2, Lineage: lineage, Gen: 1},
		{App: "api", ID: 1, Lineage: "0000000000000000", Gen: 1},
	} {
		kept = append(kept, name.String())
	}
	for _, name := range kept {
		nest(f, h.base, name)
	}
	f.dirs[h.Leaf(api(2)).path]["cgroup.procs"] = "40\n"

	h.Sweep(func(name Name, _ Group) bool { return name.Precedes(api(10)) })
	if slices.Sort(kept); !slices.Equal(h.base.Children(), kept) {
		t.Errorf("left %q, want %q", h.base.Children(), kept)
	}
}
