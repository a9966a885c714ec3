package reload

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/integration/internal/harness"
	"threepm/integration/internal/load"
)

// A rig is an agent in a sandbox that holds testdata/apps. Its app is named app.
type rig struct {
	*testing.T
	harness.Sandbox
	agent *client.Client
	port  int
}

// A suite shares one build among its tests.
type suite struct {
	*testing.T
	bin string
}

func (s suite) run(name string, test func(rig)) {
	s.Run(name, func(t *testing.T) {
		r := rig{T: t, Sandbox: harness.Sandbox{Bin: s.bin, Dir: t.TempDir()}}
		r.agent, r.port = client.New(home.Dir(r.Home())), r.freePort()
		r.must(os.CopyFS(r.Dir, os.DirFS("testdata/apps")))
		t.Cleanup(func() {
			if t.Failed() {
				log, _ := os.ReadFile(home.Dir(r.Home()).AgentLog())
				t.Logf("agent.log ends:\n%s", log[max(0, len(log)-2000):])
			}
			if err := r.Close(); err != nil {
				t.Error(err)
			}
		})
		test(r)
	})
}

// runOnNodes runs the test with each version of Node.
func (s suite) runOnNodes(name string, test func(r rig, node string)) {
	for _, node := range []string{"node", "node18", "node26"} {
		s.run(name+"/"+node, func(r rig) {
			harness.Need(r, node)
			path, err := exec.LookPath(node)
			r.must(err)
			r.must(os.Symlink(path, r.path("node"))) // by that name 3pm knows it for Node
			test(r, r.path("node"))
		})
	}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) path(name string) string { return filepath.Join(r.Dir, name) }

func (r rig) write(name, text string) {
	r.Helper()
	r.must(os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r rig) freePort() int {
	r.Helper()
	port, err := harness.FreePort()
	r.must(err)
	return port
}

// writeCertificate puts a key and its certificate in tls.pem.
func (r rig) writeCertificate() {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	r.must(err)
	r.write("tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

// exits runs 3pm, which must exit with the code, and returns all that it printed.
func (r rig) exits(code int, args ...string) string {
	r.Helper()
	cmd := r.Command(r.Context(), "3pm", args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		r.Fatalf("3pm %q: %v, want exit %d\n%s", args, err, code, output)
	}
	return string(bytes.TrimSpace(output))
}

func (r rig) cli(args ...string) {
	r.Helper()
	r.exits(0, args...)
}

// start runs a Node script on the rig's port, and waits until each instance listens.
func (r rig) start(script string, instances int, flags ...string) {
	r.Helper()
	harness.Need(r, "node")
	args := append([]string{"start", script, "--name", "app", "-i", strconv.Itoa(instances), "--min-uptime", "100ms"}, flags...)
	r.cli(append(args, "--", strconv.Itoa(r.port))...)
	r.awaitSockets(1)
}

// awaitSockets waits until each row holds at least so many.
func (r rig) awaitSockets(n int) {
	r.Helper()
	r.must(harness.Await(func() error {
		for _, row := range r.rows() {
			if len(row.Sockets) < n {
				return fmt.Errorf("row %d is %s and holds %q", row.ID, row.Status, row.Sockets)
			}
		}
		return nil
	}))
}

func (r rig) rows() []api.Row {
	r.Helper()
	rows, err := r.agent.Rows(r.Context())
	r.must(err)
	return rows
}

func (r rig) pids() (pids []int) {
	r.Helper()
	for _, row := range r.rows() {
		if row.PID == nil {
			r.Fatalf("row %d is %s", row.ID, row.Status)
		}
		pids = append(pids, *row.PID)
	}
	return pids
}

// reload reloads the app, which must replace every process.
func (r rig) reload() {
	r.Helper()
	old := r.pids()
	r.cli("reload", "app")
	for _, pid := range old {
		if harness.Alive(pid) {
			r.Fatalf("pid %d outlived the reload", pid)
		}
	}
}

// get makes one request on a new connection.
func (r rig) get(path string) (string, error) {
	return (&load.Client{Target: load.Target{Port: r.port, Path: path}}).Get()
}

func (r rig) awaitRefusal() {
	r.Helper()
	r.must(harness.Await(func() error {
		if body, err := r.get("now"); !errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("got %q and %w, want a refusal", body, err)
		}
		return nil
	}))
}

// bothWays returns a target with keep-alive and one without.
func bothWays(port int, protocol load.Protocol) []load.Target {
	return []load.Target{{Port: port, Protocol: protocol}, {Port: port, Protocol: protocol, KeepAlive: true}}
}

// losesNothing does something under load, of which no request may fail.
func (r rig) losesNothing(clients int, targets []load.Target, do func()) load.Tally {
	r.Helper()
	stop := load.Start(clients, targets...)
	defer stop()
	do()
	tally := stop()
	r.Logf("%d of %d requests failed; %d processes answered", tally.Failed, tally.Failed+tally.Served, len(tally.Answers))
	if tally.Failed > 0 || tally.Served == 0 {
		r.Errorf("the first failure: %v", tally.First)
	}
	return tally
}
