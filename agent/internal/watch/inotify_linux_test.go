//go:build !portable

package watch

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// TestAtTheLimits runs again in a user namespace, whose limits are its own.
func TestAtTheLimits(t *testing.T) {
	const inside = "WATCH_TEST_NAMESPACE"
	if os.Getenv(inside) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inside+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}}
		if out, err := cmd.CombinedOutput(); cmd.ProcessState == nil || strings.Contains(string(out), "--- SKIP") {
			t.Skipf("needs a user namespace with limits of its own: %v\n%s", err, out)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	limit := func(name, value string) {
		if err := os.WriteFile("/proc/sys/user/max_inotify_"+name, []byte(value), 0); err != nil {
			t.Skip(err)
		}
	}
	r := newRig(t, "mkdir -p $(seq 50)")
	for _, name := range []string{"instances", "watches"} {
		limit(name, "0")
		app := r.watch(".", ".")
		if got := <-app.reports; !strings.Contains(got, "sudo sysctl -w fs.inotify.max_user_"+name+"=") {
			t.Fatalf("with no %s left: got %q", name, got)
		}
		limit(name, "1000")
		r.hub.trees[0].timer.Reset(0) // the retry
		app.await("the scan", func() bool { return r.hub.trees[0].fault == nil })
		app.sees("echo >50/a", "50/a")
		app.stop()
		app.await("the instance to close", func() bool { return r.hub.kernel == nil })
	}
}
