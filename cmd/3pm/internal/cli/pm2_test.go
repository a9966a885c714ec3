package cli

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kballard/go-shellquote"

	"threepm/agent/api"
	"threepm/policy/spec"
)

func TestPM2sFlags(t *testing.T) {
	for line, want := range map[string]spec.Patch{
		"--watch a.sh":                         {"watch": true},
		"a.sh --watch":                         {"watch": true},
		"a.sh --watch -k 5":                    {"watch": true, "kill_timeout": 5},
		"a.sh --watch src --watch=lib,etc":     {"watch": []string{"src", "lib", "etc"}},
		"--watch src a.sh -- --watch x":        {"watch": "src", "args": "--watch x"},
		"--name --watch --watch a.sh":          {"name": "--watch", "watch": true},
		"a.sh --watch false":                   {},
		"a.sh --watch --no-watch":              {},
		"-l a.sh":                              {"log_file": true},
		"--watch a.sh -l /both":                {"watch": true, "log_file": "/both"},
		"-l /both.log --watch a.sh":            {"watch": true, "log_file": "/both.log"},
		"a.sh -xl /both":                       {"exec_mode": "fork", "log_file": "/both"},
		"a.sh -l/out":                          {"log_file": "/out"},
		"a.sh --watch-delay 2.5":               {"watch_delay": 2500},
		"a.sh --watch-delay 400ms":             {"watch_delay": 400},
		"a.sh --stop-exit-codes 0 3 -i 2":      {"stop_exit_codes": "0,3", "instances": 2},
		"--stop-exit-codes=0 3 a.sh":           {"stop_exit_codes": "0,3"},
		"a.sh --filter-env A,B --filter-env C": {"filter_env": []string{"A", "B", "C"}},
		"a.sh --filter-env true":               {"filter_env": true},
		"a.sh --depends-on 'my db, cache'":     {"depends_on": []string{"my db", "cache"}},
		"a.sh --cron '0 3 * * *'":              {"cron_restart": "0 3 * * *"},
		"a.sh --no-autostart --no-vizion -w":   {"autostart": false},

		"a.sh --node-args '-e -u' --interpreter-args=-x":                             {"interpreter_args": "-e -u -x"},
		"a.sh --ignore-watch 'a b' --ignore-watch '*.{c,h}' --ignore-watch '/a, b/'": {"ignore_watch": []string{"a", "b", "*.{c,h}", "/a, b/"}},
	} {
		t.Run(line, func(t *testing.T) {
			dir := workIn(t, project())
			agent := new(fakeAgent).serve(t)
			args, _ := shellquote.Split("start " + line)
			succeed(t, args...)
			base := spec.Default()
			base.Name, base.Cwd, base.Script = "a", dir, filepath.Join(dir, "a.sh")
			wanted, err := base.With(want)
			if err != nil {
				t.Fatal(err)
			}
			if apps := agent.requests().Start.Apps; len(apps) != 1 {
				t.Errorf("started %+v", apps)
			} else if diff := cmp.Diff(wanted, apps[0].Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReloadMarksItsRequests(t *testing.T) {
	for verb, reload := range map[string]bool{"reload": true, "startOrReload": true, "startOrGracefulReload": true, "startOrRestart": false} {
		workIn(t, project())
		agent := (&fakeAgent{apps: []api.App{listed("loose", api.Origin{})}}).serve(t)
		succeed(t, verb, "apps.toml", "loose")
		if got := agent.requests(); got.Start.Reload != reload || got.Restart.Reload != reload {
			t.Errorf("%s asked for %+v and %+v", verb, got.Start, got.Restart)
		}
	}
}

func TestScale(t *testing.T) {
	workIn(t, nil)
	for line, want := range map[string]api.ScaleRequest{
		"4":     {Target: "api", Instances: 4},
		"+2":    {Target: "api", Instances: 2, Relative: true},
		"-1 -s": {Target: "api", Instances: -1, Relative: true},
		"-- -1": {Target: "api", Instances: -1, Relative: true},
	} {
		t.Run(line, func(t *testing.T) {
			agent := new(fakeAgent).serve(t)
			succeed(t, strings.Fields("scale api "+line)...)
			if got := *agent.requests().Scale; got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestListSortsInEachForm(t *testing.T) {
	workIn(t, nil)
	(&fakeAgent{apps: []api.App{listed("bb", api.Origin{}), listed("cc", api.Origin{}), listed("aa", api.Origin{})}}).serve(t)
	for line, want := range map[string]string{
		"--sort name": "aa bb cc", "--sort name:desc -m": "cc bb aa", "--sort id:DESC --json": "aa cc bb",
		"--sort name:asc --tree": "aa bb cc", "--sort memory:desc": "bb cc aa", "-m": "bb cc aa",
	} {
		out := succeed(t, strings.Fields("ls "+line)...).stdout
		if got := strings.Join(slices.Compact(regexp.MustCompile(`\b(aa|bb|cc)\b`).FindAllString(out, -1)), " "); got != want {
			t.Errorf("ls %s: got %s, want %s", line, got, want)
		}
	}
}
