package survival

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/integration/internal/harness"
	"threepm/policy"
	"threepm/policy/spec"
)

func TestAgentOfAnotherVersion(t *testing.T) {
	r := newRig(t)
	r.must(r.start(r.settings("idle", "sleep", "600")))
	before, app := r.ping(), r.awaitStatus(policy.Online)[0]
	other := harness.BuildProgram(t, "threepm/cmd/3pm-agent", "-ldflags=-X threepm/agent/api.Version=9.9.9")
	after, err := r.Update(t.Context(), api.UpdateRequest{Program: other})
	r.must(err)
	if after.Version != "9.9.9" || after.PID != before.PID || after.Lineage != before.Lineage {
		t.Errorf("%+v became %+v", before, after)
	}
	if said := r.cli("ls"); strings.Count(said, "the agent is 9.9.9; bring it in line with: 3pm update") != 1 {
		t.Errorf("ls does not give the notice once:\n%s", said)
	}

	r.must(r.killAgent())
	if version := r.ping().Version; version != "9.9.9" {
		t.Errorf("a crash brought back version %s", version)
	}
	if said := r.cli("update") + r.cli("ls"); strings.Contains(said, "9.9.9") {
		t.Errorf("the notice outlasts the update:\n%s", said)
	}
	if now := r.awaitStatus(policy.Online)[0]; *now.PID != *app.PID {
		t.Errorf("the app's pid went from %d to %d", *app.PID, *now.PID)
	}
}

// startGated starts shells that each run a command once a line comes on its FIFO.
func (r *rig) startGated(count int, command string, adjust func(*spec.Spec)) (release func()) {
	var gates []*os.File
	var all []spec.Spec
	for i := range count {
		name := fmt.Sprint("gated-", i)
		r.must(syscall.Mkfifo(r.path(name), 0o600))
		gate, err := os.OpenFile(r.path(name), os.O_RDWR, 0)
		r.must(err)
		r.t.Cleanup(func() { gate.Close() })
		s := r.settings(name, "/bin/sh", "-c", "read line <"+name+"; "+command)
		adjust(&s)
		gates, all = append(gates, gate), append(all, s)
	}
	r.must(r.start(all...))
	return func() {
		for _, gate := range gates {
			_, err := gate.WriteString("\n")
			r.must(err)
			time.Sleep(7 * time.Millisecond) // spreads them over every stage of an update
		}
	}
}

func TestExitsDuringUpdatesKeepTheirStatus(t *testing.T) {
	for _, adopted := range []bool{false, true} {
		t.Run(fmt.Sprint("adopted=", adopted), func(t *testing.T) {
			if adopted && !harness.KernelKeepsExits() {
				t.Skip("needs Linux 6.15")
			}
			r := newRig(t)
			release := r.startGated(150, "exit 42", func(s *spec.Spec) { s.RestartPolicy = spec.RestartNever })
			if r.awaitStatus(policy.Online); adopted {
				r.must(r.killAgent())
				r.ping()
			}
			stop := r.keepUpdating(1)
			release()
			stop()
			for _, row := range r.awaitStatus(policy.Stopped) {
				if row.Gen != 1 || row.LastExit == nil || row.LastExit.Code == nil || *row.LastExit.Code != 42 {
					t.Errorf("%s: gen %d ended with %+v, want gen 1 and code 42", row.Name, row.Gen, row.LastExit)
				}
			}
		})
	}
}

func TestReadinessDuringUpdatesIsHeard(t *testing.T) {
	r := newRig(t)
	release := r.startGated(150, `echo '"ready"' >&$NODE_CHANNEL_FD; exec sleep 600`, func(s *spec.Spec) {
		s.WaitReady, s.ListenTimeout = true, spec.Duration(time.Hour)
	})
	stop := r.keepUpdating(1)
	release()
	stop()
	r.awaitStatus(policy.Online)
}

func TestCommandsDuringUpdatesSucceed(t *testing.T) {
	r := newRig(t)
	before := r.ping()
	stop := r.keepUpdating(6)
	for range 10 {
		r.must(r.start(r.settings("idle", "sleep", "600")))
		r.cli("restart", "idle")
		r.cli("delete", "idle")
	}
	stop()
	if after := r.ping(); after.PID != before.PID || after.Lineage != before.Lineage {
		t.Errorf("%+v became %+v", before, after)
	}
	if left, _ := filepath.Glob(filepath.Join(r.home.Run(), "*.fifo")); len(left) > 0 {
		t.Errorf("deleted apps left %v", left)
	}
}
