package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/policy/spec"
)

func project() map[string]string {
	return map[string]string{
		"a.sh": "sleep 9\n",
		"1.sh": "sleep 9\n",
		"apps.toml": `[[apps]]
name = "api"
script = "a.sh"
profiles.prod.env.MODE = "prod"
[[apps]]
name = "worker"
script = "a.sh"
`,
		"lost.toml": "[[apps]]\nscript = 'lost.sh'\n",
	}
}

func listed(name string, origin api.Origin) api.App {
	app := api.App{Spec: spec.Default(), Origin: origin}
	app.Spec.Name, app.Spec.OutFile, app.Spec.ErrorFile = name, "out.log", name+"-error.log"
	return app
}

func TestWithoutAnAgent(t *testing.T) {
	workIn(t, project())
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"--version", 0, api.Version + "\n"},
		{"help stop", 0, "3pm stop all"},
		{"ls", 0, "id  name"},
		{"ls --json", 0, "[]\n"},
		{"kill", 0, "nothing to stop"},
		{"validate apps.toml", 0, "apps.toml is valid: api, worker"},
		{"validate lost.toml", 0, "warning: "},
		{"ping", 1, "no agent is running"},
		{"show api", 1, "no agent is running"},
		{"logs", 1, "no agent is running"},
		{"start lost.sh", 1, "script not found: "},
		{"start lost\x1b.sh --name x", 1, `lost\x1b.sh`},
		{"start a.sh --cwd nowhere", 1, "folder not found: "},
		{"start a.sh --interpreter nothing", 1, "interpreter not found: nothing"},
		{"start lost.toml", 1, `lost.toml: app "lost": script not found`},
		{"start none.toml", 1, "none.toml: no such file"},
		{"start apps.toml --env prd", 1, "did you mean prod?"},
		{"stop apps.toml --only apy", 1, "did you mean api?"},
		{"", 2, "give a command"},
		{"staart a.sh --name x", 2, "did you mean start?"},
		{"help restrt", 2, "did you mean restart?"},
		{"start", 2, "nothing to start"},
		{"stop", 2, "needs a target"},
		{"kill api", 2, "takes no arguments"},
		{"logs --lines -1", 2, "--lines"},
		{"start a.sh --max-memory 1G", 2, "did you mean --max-memory-restart?"},
		{"start a.sh --max-cpu-percent 0", 2, "--max-cpu-percent: must be a finite number > 0"},
		{"restart api --max-memory-restart lots", 2, "--max-memory-restart: must be a size"},
		{"start a.sh --cgroup-enforce --max-memory-restart 512", 2, "at least 1M"},
		{"start a.sh --name all", 2, "--name: "},
		{"start 1.sh", 2, "give a name with --name"},
		{"-V", 0, api.Version + "\n"},
		{"jlist", 0, "[]\n"},
		{"id api", 0, "[]\n"},
		{"help ls", 0, "--tree  "},
		{"help start", 0, "--watch [path] "},
		{"deploy production --force", 2, "3pm startOrReload"},
		{"install pm2-logrotate", 2, "--log-max-size"},
		{"logs --format", 2, "3pm logs --json"},
		{"logs api --highlight boom", 2, "grep --color"},
		{"ls --sort size", 2, "cpu or memory"},
		{"ls --sort name:up", 2, "asc or desc"},
		{"scale api many", 2, "whole number"},
		{"sendSignal SIGNOPE api", 2, "a signal such as"},
		{"start a.sh --stop-exit-codes 0 300", 2, "from 0 to 255"},
		{"start a.sh --env prod", 2, "ecosystem file"},
		{"stop all --only api", 2, "ecosystem file"},
		{"stop apps.toml --only=", 2, "a name is empty"},
		{"start apps.toml --name x", 2, `two apps would be named "x"`},
	} {
		got := run(t, strings.Fields(c.line)...)
		if got.status != c.status || !strings.Contains(got.stdout+got.stderr, c.want) || c.status != exitOK && got.stdout != "" {
			t.Errorf("3pm %s: got %+v, want status %d and %q", c.line, got, c.status, c.want)
		}
	}
	if entries, _ := os.ReadDir(os.Getenv(home.Variable)); len(entries) > 0 {
		t.Errorf("an agent was started: %v", entries)
	}
}

func TestLookingFailsWhenAppsAreSavedAndNoAgentRuns(t *testing.T) {
	workIn(t, nil)
	if err := os.WriteFile(home.Dir(os.Getenv(home.Variable)).Dump(), []byte(`{"apps":[{}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := run(t, "ls", "--json"); got.status != exitFailure || got.stdout != "" || !strings.Contains(got.stderr, "3pm resurrect") {
		t.Errorf("got %+v", got)
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range new(program).root().Commands() {
		got := succeed(t, cmd.Name(), "--help")
		if _, examples, _ := strings.Cut(got.stdout, "Examples:\n"); !strings.Contains(examples, " 3pm "+cmd.Name()) {
			t.Errorf("the help of %s has no example:\n%s", cmd.Name(), got.stdout)
		}
	}
}

func TestStartAScript(t *testing.T) {
	dir := workIn(t, project())
	agent := new(fakeAgent).serve(t)
	succeed(t, strings.Fields("start a.sh --max-memory-restart 1.5G --no-autorestart --deny-gpu -i -1 -o o.log "+
		"--stop-exit-codes 0,3 --stop-exit-codes 4 --wait -- --port 80")...)
	want := api.App{Spec: spec.Default(), Origin: api.Origin{Base: dir, NameDerived: true}}
	s := &want.Spec
	s.Name, s.Cwd, s.Script, s.OutFile = "a", dir, filepath.Join(dir, "a.sh"), filepath.Join(dir, "o.log")
	s.MaxMemoryRestart, s.Autorestart, s.RestartPolicy, s.DenyGPU = 1536<<20, false, spec.RestartNever, true
	s.Instances, s.StopExitCodes, s.Args = -1, spec.ExitCodes{0, 3, 4}, spec.Words{"--port", "80"}
	if diff := cmp.Diff(requests{Start: &api.StartRequest{Apps: []api.App{want}, Shell: callerShell(), Wait: true}}, agent.requests()); diff != "" {
		t.Error(diff)
	}
}

func TestStartTellsNamesFromScripts(t *testing.T) {
	for line, restarts := range map[string]bool{
		"true": true, "all": true, "true -k 5s": true,
		"a.sh": false, "false": false, "true -f": false, "true --name x": false,
		"true -- x": true, "true --name true": true, "www": true, "./www": false, "www -f": false, "api.v2 -- x": true,
	} {
		t.Run(line, func(t *testing.T) {
			workIn(t, map[string]string{"a.sh": "sleep 9\n", "www": "#!/bin/sh\n"})
			agent := new(fakeAgent)
			for _, name := range []string{"true", "a.sh", "www", "api.v2"} {
				agent.apps = append(agent.apps, listed(name, api.Origin{}))
			}
			agent.serve(t)
			succeed(t, strings.Fields("start "+line)...)
			if got := agent.requests(); (got.Restart != nil) != restarts || (got.Start != nil) == restarts {
				t.Errorf("got %+v, want a restart: %t", got, restarts)
			}
		})
	}
}

func TestFlagsWithAFileStartAtTheCurrentFolder(t *testing.T) {
	dir := workIn(t, project())
	elsewhere := t.TempDir()
	t.Chdir(elsewhere)
	agent := new(fakeAgent).serve(t)
	succeed(t, "start", filepath.Join(dir, "apps.toml"), "--only", "worker", "-o", "o.log")
	apps := agent.requests().Start.Apps
	if len(apps) != 1 || apps[0].Spec.Name != "worker" || apps[0].Spec.Cwd != dir || apps[0].Spec.OutFile != filepath.Join(elsewhere, "o.log") {
		t.Errorf("got %+v", apps)
	}
}

func TestRestartRereadsFiles(t *testing.T) {
	for line, update := range map[string]api.ShellUpdate{
		"apps.toml --only api": api.ShellKeep, "apps.toml --only api --update-env": api.ShellMerge, "api loose --update-env": api.ShellMerge,
	} {
		t.Run(line, func(t *testing.T) {
			dir := workIn(t, project())
			origin := api.Origin{Base: dir, File: filepath.Join(dir, "apps.toml"), Profile: "prod"}
			agent := (&fakeAgent{apps: []api.App{listed("api", origin), listed("loose", api.Origin{})}}).serve(t)
			succeed(t, strings.Fields("restart "+line)...)
			got := agent.requests()
			if apps := got.Start.Apps; got.Start.ShellUpdate != update || len(apps) != 1 || apps[0].Origin != origin || apps[0].Spec.Env["MODE"] != "prod" {
				t.Errorf("started %+v with the shell update %q", apps, got.Start.ShellUpdate)
			}
			var want *api.RestartRequest
			if strings.Contains(line, "loose") {
				want = &api.RestartRequest{Selection: api.Selection{Targets: []string{"loose"}}, Base: dir, Shell: callerShell()}
			}
			if diff := cmp.Diff(want, got.Restart); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRestartSendsOnlyTheFlagsGiven(t *testing.T) {
	dir := workIn(t, nil)
	agent := new(fakeAgent).serve(t)
	succeed(t, "restart", "api", "--max-restarts", "0", "--no-treekill")
	want := &api.RestartRequest{Selection: api.Selection{Targets: []string{"api"}}, Base: dir, Patch: spec.Patch{"max_restarts": "0", "treekill": false}}
	if diff := cmp.Diff(want, agent.requests().Restart); diff != "" {
		t.Error(diff)
	}
}

func TestAFileStandsForItsListedApps(t *testing.T) {
	workIn(t, project())
	agent := (&fakeAgent{apps: []api.App{listed("api", api.Origin{}), listed("other", api.Origin{})}}).serve(t)
	if got := run(t, "stop", "apps.toml", "--only", "worker"); got.status != exitFailure || agent.requests().Stop != nil {
		t.Errorf("with no listed app, got %+v", got)
	}
	succeed(t, "stop", "apps.toml")
	if diff := cmp.Diff([]string{"api"}, agent.requests().Stop.Targets); diff != "" {
		t.Error(diff)
	}
}

func TestAFailureIsReportedWithItsOutput(t *testing.T) {
	workIn(t, project())
	(&fakeAgent{failure: &api.Error{Kind: api.KindFailed, Message: "1 row failed", Result: &api.Result{
		Changes:  []api.Change{{App: "a", Key: "max_cpu_percent", To: "60"}},
		Failures: []api.Failure{{Name: "a", Message: "exited with code 3", Stderr: []string{"\x1b[2Jboom"}}},
	}}}).serve(t)
	want := outcome{exitFailure, "a: max_cpu_percent: (unset) -> 60\n", "3pm: a (id 0): exited with code 3\n  | \\x1b[2Jboom\n"}
	if got := run(t, "start", "a.sh", "--wait"); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestShowPrintsOneObjectForEachRow(t *testing.T) {
	workIn(t, nil)
	(&fakeAgent{apps: []api.App{listed("a", api.Origin{}), listed("b", api.Origin{})}}).serve(t)
	decoder := json.NewDecoder(strings.NewReader(succeed(t, "show", "a", "b", "--json").stdout))
	for _, name := range []string{"a", "b"} {
		var row api.Row
		if err := decoder.Decode(&row); err != nil || row.Name != name {
			t.Errorf("got %q, %v; want %q", row.Name, err, name)
		}
	}
}

func TestLogs(t *testing.T) {
	workIn(t, map[string]string{"out.log": "1\n2\n3\n", "b-error.log": "partial"})
	(&fakeAgent{apps: []api.App{listed("a", api.Origin{}), listed("b", api.Origin{})}}).serve(t)
	for line, want := range map[string]string{
		"--lines 2":         "0|a | 2\n0|a | 3\n1|b | partial\n",
		"--err":             "1|b | partial\n",
		"b --out --lines 1": "1|b | 3\n",
	} {
		if got := succeed(t, strings.Fields("logs --nostream "+line)...); got.stdout != want {
			t.Errorf("logs %s: got %q, want %q", line, got.stdout, want)
		}
	}
}

func TestLogsFollowUntilTheReaderLeaves(t *testing.T) {
	workIn(t, map[string]string{"out.log": "old\n"})
	(&fakeAgent{apps: []api.App{listed("a", api.Origin{})}}).serve(t)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	status := make(chan int, 1)
	go func() {
		defer w.Close()
		status <- Run(t.Context(), []string{"logs"}, w, io.Discard)
	}()
	lines := bufio.NewReader(r)
	first, _ := lines.ReadString('\n')
	if err := os.WriteFile("a-error.log", []byte("new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	second, _ := lines.ReadString('\n')
	r.Close()
	if got := <-status; got != exitOK || first+second != "0|a | old\n0|a | new\n" {
		t.Errorf("got status %d after %q", got, first+second)
	}
}
