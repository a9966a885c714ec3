package reload

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"threepm/integration/internal/harness"
	"threepm/integration/internal/load"
	"threepm/policy"
)

func (r rig) kill(pid int) {
	r.Helper()
	r.must(syscall.Kill(pid, syscall.SIGKILL))
	r.must(harness.Await(func() error {
		if harness.Alive(pid) {
			return errors.New("it outlives SIGKILL")
		}
		return nil
	}))
}

// Connections wait for the only worker to come back, and are refused once it will not.
func crash(r rig) {
	r.start("plain.cjs", 1, "--restart-delay", "300ms", "--max-restarts", "2", "--min-uptime", "5s")
	r.kill(r.pids()[0])
	if pid, err := r.get(""); err != nil || pid != strconv.Itoa(r.pids()[0]) {
		r.Fatalf("got %q and %v, want the answer of the next worker", pid, err)
	}
	r.losesNothing(2, bothWays(r.port, load.HTTP), func() { r.cli("restart", "app") })
	r.write("exit", "0")
	r.kill(r.pids()[0])
	r.awaitRefusal()
	if row := r.rows()[0]; row.Status != policy.Errored {
		r.Errorf("the port was closed while the row is %s", row.Status)
	}
}

// The request that trips the guard is still under way when it does.
func trip(r rig) {
	r.start("plain.cjs", 1, "--max-memory-restart", "200M", "--kill-timeout", "20s")
	old := r.pids()[0]
	r.losesNothing(2, bothWays(r.port, load.HTTP), func() {
		_, err := r.get("grow")
		r.must(err)
		r.must(harness.Await(func() error {
			pid, err := r.get("")
			r.must(err)
			if pid == strconv.Itoa(old) {
				return errors.New("the guard does not trip")
			}
			return nil
		}))
	})
	if exit := r.rows()[0].LastExit; exit == nil || exit.Reason != policy.ReasonMemory {
		r.Errorf("the worker ended by %+v", exit)
	}
}

func updateAndAgentCrash(r rig) {
	r.start("plain.cjs", 2)
	r.cli("save")
	targets := append(bothWays(r.port, load.HTTP), load.Target{Port: r.port, Path: "send"})
	r.losesNothing(2, targets, func() {
		for _, upset := range []func(){func() { r.cli("update") }, func() { r.kill(r.agentPID()) }} {
			old := r.pids()
			upset()
			r.cli("resurrect")
			if now := r.pids(); !slices.Equal(now, old) {
				r.Errorf("the workers were %v, and are %v", old, now)
			}
			r.reload()
			r.checkNonblocking(r.pids()[0])
		}
		// With its keeper gone too, the channels close.
		agent, err := procfs.NewProc(r.agentPID())
		r.must(err)
		stat, err := agent.Stat()
		r.must(err)
		r.kill(stat.PPID)
		r.kill(agent.PID)
		r.connect(20, 4)
		r.cli("resurrect")
	})
	r.cli("restart", "app", "--wait")
	r.awaitSockets(1)
	r.reload()
}

func (r rig) agentPID() int {
	r.Helper()
	agent, err := r.agent.Ping(r.Context())
	r.must(err)
	return agent.PID
}

// checkNonblocking looks for a socket on which a worker would stand still.
func (r rig) checkNonblocking(pid int) {
	r.Helper()
	process, err := procfs.NewProc(pid)
	r.must(err)
	files, err := process.FileDescriptorsInfo()
	r.must(err)
	for _, file := range files {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, file.FD)) // connections come and go
		flags, err := strconv.ParseInt(file.Flags, 8, 64)
		r.must(err)
		if strings.HasPrefix(target, "socket:") && flags&syscall.O_NONBLOCK == 0 {
			r.Errorf("descriptor %s of pid %d is a blocking socket", file.FD, pid)
		}
	}
}
