package reload

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"threepm/integration/internal/harness"
	"threepm/integration/internal/load"
)

func TestUnderLoad(t *testing.T) {
	s := suite{t, harness.Build(t)}
	s.run("twenty reloads", twentyReloads)
	s.run("broken code", brokenCode)
	s.run("one slow instance", oneSlowInstance)
	s.runOnNodes("protocols", protocols)
	s.runOnNodes("own handler", ownHandler)
	s.runOnNodes("own keep-alive header", ownKeepAlive)
	s.runOnNodes("balance", fourWorkersShare)
	s.run("express", framework("express.mjs"))
	s.run("fastify", framework("fastify.cjs"))
	s.run("gunicorn", gunicorn)
	s.run("go", goServer)
	s.run("scale", scale)
	s.run("crash", crash)
	s.run("trip", trip)
	s.run("update and agent crash", updateAndAgentCrash)
}

func twentyReloads(r rig) {
	r.start("plain.cjs", 2)
	tally := r.losesNothing(8, bothWays(r.port, load.HTTP), func() {
		for range 20 {
			r.reload()
		}
	})
	if len(tally.Answers) < 40 {
		r.Errorf("only %d of 42 workers answered", len(tally.Answers))
	}
}

func brokenCode(r rig) {
	r.start("plain.cjs", 2, "--min-uptime", "1s") // the default
	old := r.pids()
	tally := r.losesNothing(8, bothWays(r.port, load.HTTP), func() {
		for _, after := range []string{"0", "500"} {
			r.write("exit", after)
			if output := r.exits(1, "reload", "app"); !strings.Contains(output, "Error: a bad deploy") {
				r.Errorf("the replacement's stderr is missing from:\n%s", output)
			}
		}
	})
	if now := r.pids(); !slices.Equal(now, old) || len(tally.Answers) != 2 {
		r.Errorf("the workers were %v and are %v; these answered: %v", old, now, tally.Answers)
	}
}

// A replacement may take longer than listen_timeout.
func oneSlowInstance(r rig) {
	r.start("plain.cjs", 1, "--listen-timeout", "200ms")
	r.write("delay", "1000")
	r.losesNothing(4, bothWays(r.port, load.HTTP), r.reload)
}

func protocols(r rig, node string) {
	r.writeCertificate()
	https, http2 := r.freePort(), r.freePort()
	r.cli("start", "protocols.mjs", "--name", "app", "-i", "2", "--min-uptime", "100ms", "--interpreter", node,
		"--", strconv.Itoa(r.port), strconv.Itoa(https), strconv.Itoa(http2))
	r.awaitSockets(3)
	targets := slices.Concat(bothWays(r.port, load.HTTP), bothWays(https, load.HTTPS), bothWays(http2, load.HTTP2))
	r.losesNothing(2, targets, func() {
		r.reload()
		r.reload()
	})
}

// The exit codes come from the callback of server.close, so no SIGKILL was needed.
func ownHandler(r rig, node string) {
	for code, flags := range map[int][]string{42: nil, 43: {"--shutdown-with-message"}} {
		r.start("graceful.cjs", 1, append(flags, "--interpreter", node, "--kill-timeout", "20s")...)
		r.losesNothing(2, bothWays(r.port, load.HTTP), r.reload)
		if exit := r.rows()[0].LastExit; exit == nil || exit.Code == nil || *exit.Code != code {
			r.Errorf("with %q the old worker ended by %+v, want exit %d", flags, exit, code)
		}
		r.cli("delete", "app")
		r.awaitRefusal()
	}
}

// A worker that kept its clients would be cut off at the drain's deadline.
func ownKeepAlive(r rig, node string) {
	r.start("keepalive.cjs", 1, "--interpreter", node)
	r.losesNothing(4, bothWays(r.port, load.HTTP), r.reload)
}

func framework(script string) func(rig) {
	return func(r rig) {
		harness.Need(r, "node-frameworks")
		modules, err := r.Command(r.Context(), "node-frameworks").Output()
		r.must(err)
		r.must(os.Symlink(strings.TrimSpace(string(modules)), r.path("node_modules")))
		r.start(script, 2)
		r.losesNothing(4, bothWays(r.port, load.HTTP), r.reload)
	}
}

func (r rig) reloadsByListen(program string, args ...string) {
	r.cli(append([]string{
		"start", program, "--name", "app", "--listen", "127.0.0.1:" + strconv.Itoa(r.port),
		"--wait-ready", "--listen-timeout", "1h", "--reload-timeout", "20s", "--wait",
	}, args...)...)
	tally := r.losesNothing(2, bothWays(r.port, load.HTTP), func() {
		r.reload()
		r.reload()
		r.cli("restart", "app", "--wait")
	})
	if len(tally.Answers) < 3 {
		r.Errorf("only these answered: %v", tally.Answers)
	}
	r.cli("stop", "app")
	r.awaitRefusal()
}

func gunicorn(r rig) {
	harness.Need(r, "gunicorn")
	r.reloadsByListen("gunicorn", "--kill-signal", "SIGTERM", "--kill-timeout", "20s", "--", "site_app")
}

func goServer(r rig) {
	r.reloadsByListen(harness.BuildProgram(r, "./testdata/inherit"), "--min-uptime", "100ms")
}

func scale(r rig) {
	r.start("plain.cjs", 2)
	first := r.pids()[0]
	r.losesNothing(4, bothWays(r.port, load.HTTP), func() {
		for _, by := range []string{"4", "-1", "+1", "1"} {
			r.cli("scale", "app", by)
			r.awaitSockets(1)
		}
	})
	if left := r.pids(); !slices.Equal(left, []int{first}) {
		r.Errorf("%v are left, want %d", left, first)
	}
}
