package ecosystem

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"threepm/policy/spec"
)

// The dump is from pm2 7.0.4, with other paths.
func TestReadDump(t *testing.T) {
	dump, err := ReadDump("testdata/dump.pm2")
	if err != nil {
		t.Fatal(err)
	}
	common := spec.Patch{"cwd": "/srv/shop", "script": "/srv/shop/api.js", "interpreter": "node", "exec_mode": "fork", "treekill": true, "merge_logs": true}
	wants := []struct {
		patch spec.Patch
		shell spec.Env
	}{
		{spec.Patch{
			"name": "api", "args": "--x 'a b'", "interpreter_args": "--max-old-space-size=100", "instances": 2, "exec_mode": "cluster",
			"increment_var": "PORT", "max_memory_restart": "300M", "min_uptime": "5s", "watch": "src", "ignore_watch": "tmp",
			"out_file": "/srv/shop/logs/api.log", "log_file": true, "merge_logs": false, "time": true, "log_date_format": "YYYY-MM-DDTHH:mm:ss",
		}, spec.Env{"FIRST": "1", "PORT": "4000", "A": "prod", "OBJ": `{"x":1}`}},
		{spec.Patch{
			"name": "job", "namespace": "batch", "cwd": "/srv/shop/sub", "script": "/srv/shop/sub/job.sh", "interpreter": "bash", "autorestart": false,
			"cron_restart": "0 3 * * *", "pid_file": "/srv/shop/sub/job.pid", "filter_env": "SEC", "kill_timeout": 3000, "stop_exit_codes": 3,
		}, spec.Env{"FIRST": "1", "time": "noon"}},
		{spec.Patch{
			"name": "mx", "instances": 2, "exec_mode": "cluster", "instance_var": "NUM", "user": "root", "group": 0, "log_file": "/srv/shop/both.log",
		}, spec.Env{"FIRST": "1", "HOME": "/root"}},
		{spec.Patch{"name": "line", "script": "/usr/bin/bash", "args": "-c 'sleep 600'", "interpreter": "none"}, spec.Env{"SECOND": "2", "lower": "x"}},
		{spec.Patch{"name": "plain"}, nil},
	}
	if len(dump.Apps) != len(wants) || len(dump.Warnings) != 1 || !strings.Contains(dump.Warnings[0], "regular expressions") {
		t.Fatalf("got %d apps and the warnings %q", len(dump.Apps), dump.Warnings)
	}
	for i, want := range wants {
		shell := spec.Env{"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/home/ann"}.With(want.shell)
		if diff := cmp.Diff(specOf(t, common, want.patch), dump.Apps[i].Spec) + cmp.Diff(shell, dump.Apps[i].Shell); diff != "" {
			t.Errorf("%s:\n%s", want.patch["name"], diff)
		}
	}
}

func specOf(t *testing.T, patches ...spec.Patch) spec.Spec {
	t.Helper()
	s := spec.Default()
	for _, patch := range patches {
		var err error
		if s, err = s.With(patch); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestNamesThatOnlyPM2Takes(t *testing.T) {
	dump, err := ReadDump(write(t, `[{"name": "index", "pm_cwd": "/a", "pm_exec_path": "/a/index.js"},
		{"name": "index", "pm_cwd": "/b", "pm_exec_path": "/b/index.js"}, {"name": "7", "pm_cwd": "/a", "pm_exec_path": "/a/7.js"}]`))
	var names []string
	for _, app := range dump.Apps {
		names = append(names, app.Spec.Name)
	}
	if diff := cmp.Diff([]string{"index", "index-2", "app-7"}, names); diff != "" || len(dump.Warnings) != 2 {
		t.Error(diff, dump.Warnings, err)
	}
}

func TestBadDumps(t *testing.T) {
	for text, want := range map[string]string{
		`[{"name": "a"`: "is not a whole list", `{"apps": []}`: "is not a whole list", "[]": "has no apps", "[null]": "has no pm_exec_path",
	} {
		if _, err := ReadDump(write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
