//go:build guest

// These tests change real cgroups, so they are for a throwaway guest. Build them
// with go test -c -tags guest, and run them there as root and as another user.

package enclosure

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"threepm/policy/spec"
	"threepm/procfs"
)

// failOnLog fails the test at any warning.
type failOnLog struct{ t *testing.T }

func (w failOnLog) Write(line []byte) (int, error) {
	w.t.Errorf("logged: %s", line)
	return len(line), nil
}

func newSite(t *testing.T) *Site { return NewSite(slog.New(slog.NewTextHandler(failOnLog{t}, nil))) }

func request(cpu spec.Percent, memory spec.Size) Request {
	s := spec.Default()
	s.Name, s.MaxCPUPercent, s.MaxMemoryRestart = "my app", cpu, memory
	return Request{Marker: procfs.Marker{Lineage: fmt.Sprintf("%016x", rand.Uint64()), ID: 1, Gen: 1}, Spec: &s}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw " + what)
		}
	}
}

// run starts a shell script that waits at a gate until it is enclosed.
func run(t *testing.T, site *Site, r Request, script string) (*Enclosure, *exec.Cmd) {
	t.Helper()
	e, err := site.Prepare(r)
	must(t, err)
	t.Cleanup(e.Cleanup)
	cmd := exec.Command("sh", "-c", "read gate; "+script)
	gate, err := cmd.StdinPipe()
	must(t, err)
	defer gate.Close()
	must(t, cmd.Start())
	if e.Procs() != "" {
		must(t, os.WriteFile(e.Procs(), fmt.Append(nil, cmd.Process.Pid), 0))
	}
	must(t, e.Admit(cmd.Process.Pid))
	return e, cmd
}

func wantFile(t *testing.T, e *Enclosure, file, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(e.Path(), file)); strings.TrimSpace(string(got)) != want {
		t.Errorf("%s = %q (%v), want %q", file, got, err, want)
	}
}

func gone(e *Enclosure) bool {
	_, err := os.Stat(e.site.outermost(e.group).Path())
	return errors.Is(err, os.ErrNotExist)
}

func systemctl(t *testing.T, verb string) {
	t.Helper()
	args := []string{verb}
	if os.Geteuid() != 0 {
		args = append(args, "--user")
	}
	if out, err := exec.Command("systemctl", args...).CombinedOutput(); err != nil {
		t.Fatalf("systemctl %s: %v: %s", verb, err, out)
	}
}

func TestLimitsHoldAndChange(t *testing.T) {
	site, r := newSite(t), request(0.5, 64<<20)
	e, _ := run(t, site, r, "while :; do :; done")
	await(t, "throttling", func() bool { stats, _ := e.Stats(); return stats.ThrottledPeriods > 0 })
	for _, verb := range []string{"daemon-reload", "daemon-reexec"} {
		systemctl(t, verb)
		wantFile(t, e, "cpu.max", "1000 200000")
		wantFile(t, e, "memory.max", "67108864")
		wantFile(t, e, "memory.swap.max", "0")
		wantFile(t, e, "memory.oom.group", "1")
	}
	if adopted := site.Adopt(r, ""); adopted.Path() != e.Path() || !adopted.CPUCapped() {
		t.Errorf("adopted %s, capped %v; want %s, capped", adopted.Path(), adopted.CPUCapped(), e.Path())
	}
	must(t, e.Relimit(request(50, 32<<20).Spec))
	systemctl(t, "daemon-reload")
	wantFile(t, e, "cpu.max", "50000 100000")
	must(t, e.Relimit(request(0, 0).Spec))
	if e.CPUCapped() {
		t.Error("still capped")
	}
	must(t, e.Relimit(request(12.5, 0).Spec))
	wantFile(t, e, "cpu.max", "12500 100000")
}

func TestAnOOMKillIsSeenAfterTheCgroupEmptied(t *testing.T) {
	for scope, script := range map[spec.LimitScope]string{
		spec.ScopeTree:   "tail /dev/zero; sleep 600",
		spec.ScopeLeader: "exec tail /dev/zero",
	} {
		r := request(0, 16<<20)
		r.Spec.LimitScope = scope
		e, cmd := run(t, newSite(t), r, script)
		if err := cmd.Wait(); err == nil || err.Error() != "signal: killed" {
			t.Errorf("%s: the leader ended with %v", scope, err)
		}
		await(t, "the scope pruned", func() bool { _, err := e.Members(); return err != nil || !e.isScope() })
		if !e.OOMKilled() {
			t.Errorf("%s: no OOM kill seen", scope)
		}
	}
}

func TestCleanupReachesDetachedAndNestedMembers(t *testing.T) {
	e, cmd := run(t, newSite(t), request(0, 0), `
		nest=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/a/b; mkdir -p $nest
		setsid sleep 600 & echo $! >$nest/cgroup.procs`)
	must(t, cmd.Wait())
	members, err := e.Members()
	if err != nil || len(members) != 1 || e.OOMKilled() {
		t.Fatalf("members %v, %v; OOM-killed %v", members, err, e.OOMKilled())
	}
	member, err := procfs.Identify(members[0])
	must(t, err)
	e.Cleanup()
	if !gone(e) {
		t.Errorf("%s is left", e.Path())
	}
	await(t, "the member's death", func() bool { return !member.Alive() })
}

func TestSweepTakesOnlyTheDeadAndEmpty(t *testing.T) {
	site := newSite(t)
	var all []*Enclosure
	var lineages []string
	for _, script := range []string{"true", "true", "exec sleep 600", "true"} {
		r := request(0, 0)
		e, cmd := run(t, site, r, script)
		if script == "true" {
			must(t, cmd.Wait())
		}
		if _, err := site.Prepare(r); !errors.Is(err, os.ErrExist) {
			t.Errorf("preparing it again: %v", err)
		}
		all, lineages = append(all, e), append(lineages, r.Marker.Lineage)
	}
	site.Sweep(lineages[:3], []string{all[1].Path()})
	for i, kind := range []string{"dead", "in use", "populated", "another home's"} {
		if gone(all[i]) != (i == 0) {
			t.Errorf("%s: gone is %v", kind, gone(all[i]))
		}
	}
}

func TestDiscardLeavesNothing(t *testing.T) {
	e, err := newSite(t).Prepare(request(50, 0))
	must(t, err)
	if err := e.Admit(1 << 22); e.isScope() && err == nil { // no pid is that high
		t.Error("admitted a process that does not exist")
	}
	if e.Discard(); !gone(e) {
		t.Errorf("%s is left", e.Path())
	}
}

func TestGPUWall(t *testing.T) {
	site, r := newSite(t), request(0, 0)
	r.Spec.DenyGPU = true
	if os.Geteuid() != 0 {
		if e, _ := run(t, site, r, "true"); !errors.Is(e.GPUWall(), errNeedsRoot) {
			t.Errorf("GPUWall() = %v", e.GPUWall())
		}
		return
	}
	for major, want := range map[int]string{195: "not permitted", 226: "not permitted", 194: "No such device"} {
		node := fmt.Sprintf("/dev/3pm-test-%d", major)
		must(t, syscall.Mknod(node, syscall.S_IFCHR|0o600, major<<8))
		defer os.Remove(node)
		e, cmd := run(t, site, r, fmt.Sprintf("cat /dev/null && cat %s 2>&1 | grep -q '%s'", node, want))
		must(t, errors.Join(cmd.Wait(), e.GPUWall(), site.Adopt(r, e.Path()).GPUWall()))
		r.Marker.Gen++
	}
}
