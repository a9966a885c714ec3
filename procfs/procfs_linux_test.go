package procfs

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	oracle "github.com/prometheus/procfs"
)

// init is the one place that is sure to run on the main thread, which the
// headless child has to end.
func init() {
	if os.Getenv("PROCFS_TEST_HEADLESS") != "" {
		runtime.LockOSThread()
		_, _, _ = syscall.Syscall(syscall.SYS_EXIT, 0, 0, 0)
	}
}

func await(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, cmd *exec.Cmd) Identity {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	await(t, "the exec is complete", func() bool {
		_, err := new(Reader).Marker(cmd.Process.Pid)
		return !errors.Is(err, ErrNoEnviron)
	})
	return must(Identify(cmd.Process.Pid))
}

func sleeper(setsid bool, env ...string) *exec.Cmd {
	cmd := exec.Command("sleep", "60")
	cmd.Env = env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: setsid}
	return cmd
}

func TestIdentityFromLifeToReaping(t *testing.T) {
	before := Uptime()
	cmd := sleeper(false)
	id := start(t, cmd)
	if after := Uptime(); id.Start < before || id.Start > after {
		t.Errorf("start time %d is outside [%d, %d]", id.Start, before, after)
	}

	earlier := Identity{PID: id.PID, Start: id.Start - 1}
	if err := earlier.Signal(syscall.SIGKILL); earlier.Alive() || !errors.Is(err, ErrGone) {
		t.Errorf("an earlier holder of the pid: alive %v, signal %v", earlier.Alive(), err)
	}
	if err := id.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	await(t, "it is a zombie", func() bool { return !id.Alive() })
	if got, err := Identify(id.PID); got != id {
		t.Errorf("zombie identified as %v, %v; want %v", got, err, id)
	}

	_ = cmd.Wait()
	if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGTERM {
		t.Errorf("ended by %v, want SIGTERM", got)
	}
	if _, err := Identify(id.PID); !errors.Is(err, ErrGone) {
		t.Errorf("Identify after reaping: %v", err)
	}
	if err := id.Signal(syscall.SIGTERM); !errors.Is(err, ErrGone) {
		t.Errorf("Signal after reaping: %v", err)
	}
}

func TestNumbersThatAreNoProcess(t *testing.T) {
	for _, pid := range []int{0, -1, pidLimit + 1, 1<<29 + os.Getpid()} {
		if _, ok := CPUTime(pid); ok {
			t.Errorf("CPUTime(%d) is ok", pid)
		}
		if err := (Identity{PID: pid}).Signal(0); !errors.Is(err, ErrGone) {
			t.Errorf("Signal to %d: %v", pid, err)
		}
	}
}

func TestReaderOnALiveProcess(t *testing.T) {
	marker := Marker{Lineage: "abc", ID: 3, Gen: 9}
	cmd := sleeper(true, append([]string{"PAD=" + strings.Repeat("x", 100_000)}, marker.Environ()...)...)
	cmd.Args[0] = "/" + strings.Repeat("é", MaxCommand) + "/sleep" // the cut falls inside a character
	pid := start(t, cmd).PID

	var r Reader
	if got := must(r.Marker(pid)); got != marker {
		t.Errorf("marker after a long entry = %v, want %v", got, marker)
	}
	if got := must(r.UID(pid)); got != os.Getuid() {
		t.Errorf("uid = %d, want %d", got, os.Getuid())
	}
	if got := must(r.Command(pid)); len(got) != MaxCommand || !utf8.Valid(got) {
		t.Errorf("command has %d bytes, valid UTF-8 %v", len(got), utf8.Valid(got))
	}
	if stat := must(r.Stat(pid)); stat.PPID != os.Getpid() || stat.Group != pid || stat.Session != pid {
		t.Errorf("stat = %+v", stat)
	}
	await(t, "statm agrees with status", func() bool {
		return must(r.Resident(pid)) == int64(must(must(oracle.NewProc(pid)).NewStatus()).VmRSS)
	})
	if !slices.Contains(must(PIDs()), pid) {
		t.Errorf("PIDs lacks %d", pid)
	}
}

func TestLeaders(t *testing.T) {
	lineage := "test-" + strconv.Itoa(os.Getpid())
	first, second := Marker{lineage, 0, 1}, Marker{lineage, 0, 2}
	start(t, sleeper(false, first.Environ()...)) // older, but leads no session
	want := start(t, sleeper(true, first.Environ()...))
	await(t, "the next tick", func() bool { return Uptime() > want.Start })
	start(t, sleeper(true, first.Environ()...))
	start(t, sleeper(true, Marker{lineage + "-other", 1, 1}.Environ()...))
	dead := start(t, sleeper(true, second.Environ()...))
	_ = dead.Signal(syscall.SIGKILL)
	await(t, "it is a zombie", func() bool { return !dead.Alive() })

	if got := must(Leaders(lineage)); len(got) != 1 || got[first] != want {
		t.Errorf("Leaders = %v, want only %v: %v", got, first, want)
	}
}

func TestBootID(t *testing.T) {
	if id := must(BootID()); len(id) != 36 {
		t.Errorf("boot id %q is no UUID", id)
	}
}
