package cgroup

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const lineage = "3f9c2a17e4b80d51"

func api(gen uint64) Name { return Name{App: "api", ID: 1, Lineage: lineage, Gen: gen} }

func prepare(t *testing.T, h Hierarchy, name Name, limits Limits) Group {
	t.Helper()
	leaf, err := h.Prepare(name, limits)
	if err != nil {
		t.Fatal(err)
	}
	return leaf
}

func wantFiles(t *testing.T, g Group, want map[string]string) {
	t.Helper()
	for file, text := range want {
		if got, err := g.read(file); got != text {
			t.Errorf("%s = %q (%v), want %q", file, got, err, text)
		}
	}
}

func TestNames(t *testing.T) {
	for app, want := range map[string]string{
		"api": "api", "web-2-g1": "web-2-g1", "../a b@é": ".._a_b__", strings.Repeat("x", 300): strings.Repeat("x", 128),
	} {
		name := Name{App: app, ID: 12, Instance: 3, Lineage: lineage, Gen: 7}
		if got := name.String(); got != want+"-12-3-"+lineage+"-g7" {
			t.Errorf("%q is named %q", app, got)
		}
		parsed, ok := ParseName(name.String())
		if name.App = want; !ok || parsed != name {
			t.Errorf("%q reads back as %+v, %v", app, parsed, ok)
		}
	}
	for _, text := range []string{"", "api-1-0", "api-1-0-g1", "api-x-0-" + lineage + "-g1", "api-1-0-" + lineage + "-1"} {
		if _, ok := ParseName(text); ok {
			t.Errorf("%q reads as a leaf's name", text)
		}
	}
}

func TestEachIncarnationGetsALeafWithItsLimits(t *testing.T) {
	_, h := newFake()
	first := prepare(t, h, api(1), Limits{CPUPercent: 50, MemoryBytes: 512 << 20, OOMGroup: true})
	second := prepare(t, h, api(2), Limits{})
	if want := "/sys/fs/cgroup/3pm/api-1-0-3f9c2a17e4b80d51-g1"; first.Path() != want {
		t.Errorf("the leaf is at %s, want %s", first.Path(), want)
	}
	wantFiles(t, first, map[string]string{"cpu.max": "50000 100000", "memory.max": "536870912", "memory.swap.max": "0", "memory.oom.group": "1"})
	none := map[string]string{"cpu.max": "max 100000", "memory.max": "max", "memory.swap.max": "max", "memory.oom.group": "0"}
	wantFiles(t, second, none)

	if _, err := h.Prepare(api(1), Limits{}); !errors.Is(err, syscall.EEXIST) || first.Limits().CPUPercent != 50 {
		t.Errorf("preparing a leaf that exists: %v, and it has %+v", err, first.Limits())
	}
	if err := h.Relimit(first, Limits{}); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, first, none)
}

func TestCPUMax(t *testing.T) {
	for percent, want := range map[float64]string{
		250: "250000 100000", 33.3: "33300 100000", 1: "1000 100000", 0.5: "1000 200000", 0.3: "1000 333333", 0.1: "1000 1000000",
	} {
		_, h := newFake()
		wantFiles(t, prepare(t, h, api(1), Limits{CPUPercent: percent}), map[string]string{"cpu.max": want})
	}
}

func TestAFailedPrepareNamesTheCauseAndLeavesNoLeaf(t *testing.T) {
	leaf := Base + "/" + api(1).String()
	for want, breakIt := range map[string]func(*fake){
		"cgroup_enforce: /sys/fs/cgroup/3pm: permission denied — run the daemon as root or delegate /sys/fs/cgroup/3pm to this user": func(f *fake) {
			f.refuse["3pm"] = syscall.EACCES
		},
		"cgroup_enforce: /sys/fs/cgroup/3pm: read-only file system — " + ContainerRemedy: func(f *fake) {
			f.refuse["3pm"] = syscall.EROFS
		},
		"cgroup_enforce: /sys/fs/cgroup/cgroup.controllers has no memory controller — " + EnableController("memory"): func(f *fake) {
			f.dirs[Mount]["cgroup.controllers"] = "cpu"
		},
		"cgroup_enforce: " + leaf + "/memory.max: invalid argument": func(f *fake) {
			f.refuse["memory.max"] = syscall.EINVAL
		},
	} {
		f, h := newFake()
		breakIt(f)
		if _, err := h.Prepare(api(1), Limits{CPUPercent: 50, MemoryBytes: 1 << 20}); err == nil || err.Error() != want {
			t.Errorf("got %v\nwant %s", err, want)
		}
		if f.dirs[leaf] != nil {
			t.Errorf("%s: the leaf is left", want)
		}
	}
}

func TestResolveNeedsV2(t *testing.T) {
	f, h := newFake()
	delete(f.dirs[Mount], "cgroup.controllers")
	if _, err := h.Resolve(); err == nil || err.Error() != "cgroup_enforce needs cgroup v2 mounted at /sys/fs/cgroup" {
		t.Errorf("got %v", err)
	}
}

func TestAControllerThatNoLimitNeedsMayBeMissing(t *testing.T) {
	f, h := newFake()
	f.dirs[Mount]["cgroup.controllers"] = "cpu"
	if got := prepare(t, h, api(1), Limits{CPUPercent: 50, OOMGroup: true}).Limits(); got != (Limits{CPUPercent: 50}) {
		t.Errorf("in force: %+v", got)
	}
}

func TestVerifyCatchesALimitThatIsNotInForce(t *testing.T) {
	limits := Limits{CPUPercent: 50.5, MemoryBytes: 1 << 20, OOMGroup: true}
	for file, text := range map[string]string{"cpu.max": "50000 100000", "memory.max": "max", "memory.swap.max": "max", "memory.oom.group": "0"} {
		f, h := newFake()
		leaf := prepare(t, h, api(1), limits)
		if err := leaf.Verify(Limits{CPUPercent: 50.5, MemoryBytes: 1<<20 + 100, OOMGroup: true}); err != nil {
			t.Errorf("a size that the kernel rounds down: %v", err)
		}
		f.dirs[leaf.path][file] = text
		if err := leaf.Verify(limits); err == nil || !strings.Contains(err.Error(), file+` reads "`+text) {
			t.Errorf("with %s at %s: %v", file, text, err)
		}
	}
}

func TestMembersAndCounters(t *testing.T) {
	f, h := newFake()
	leaf := prepare(t, h, api(1), Limits{})
	f.dirs[nest(f, leaf, "a", "b").path]["cgroup.procs"] = "7\n0\n"
	files := f.dirs[leaf.path]
	files["cgroup.procs"] = "30\n4\n30\n"
	files["cpu.stat"] = "usage_usec 1500\nnr_periods 9\nnr_throttled 3\nthrottled_usec 2000\n"
	files["memory.events"] = "oom 5\noom_kill 2\noom_group_kill 1\n"
	files["memory.current"] = "8192\n"

	if got, err := leaf.Members(); err != nil || !slices.Equal(got, []int{4, 7, 30}) {
		t.Errorf("Members() = %v, %v", got, err)
	}
	if got, err := leaf.CPUTime(); err != nil || got != 1500*time.Microsecond {
		t.Errorf("CPUTime() = %v, %v", got, err)
	}
	if got, err := leaf.Stats(); err != nil || got != (Stats{3, 2 * time.Millisecond, 2, 8192}) {
		t.Errorf("Stats() = %+v, %v", got, err)
	}
	if _, err := h.Leaf(api(2)).Members(); err == nil {
		t.Error("a leaf that is gone has members")
	}
}
