package ecosystem

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/api"
	"threepm/policy/spec"
)

const layered = `[defaults]
max_cpu_percent = 200
env = { A = "defaults", B = "defaults", C = "defaults", D = "defaults" }

[defaults.profiles.dev]
env = { C = "defaults' profile", D = "defaults' profile" }

[[apps]]
name = "api"
script = "./server.js"
max_memory_restart = "300M"
max_cpu_percent = 80
cgroup_enforce = true
env = { B = "app", C = "app", D = "app" }

[apps.profiles.dev]
cgroup_enforce = false
env.D = "app's profile"

[[apps]]
script = "./worker.py"
`

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "apps.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path, profile string) (*File, []api.App) {
	t.Helper()
	file, err := Load(path, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	apps, err := file.Apps(profile)
	if err != nil {
		t.Fatal(err)
	}
	return file, apps
}

func TestLayersHoweverTheFileWasSaved(t *testing.T) {
	var utf16 strings.Builder
	for _, b := range []byte(layered) {
		utf16.Write([]byte{b, 0})
	}
	for name, text := range map[string]string{
		"clean": layered, "crlf": strings.ReplaceAll(layered, "\n", "\r\n"), "bom": "\ufeff" + layered, "utf-16": "\xff\xfe" + utf16.String(),
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, text)
			dir := filepath.Dir(path)
			_, apps := load(t, path, "dev")
			want := api.App{Spec: spec.Default(), Origin: api.Origin{Base: dir, File: path, Profile: "dev"}}
			want.Spec.Name, want.Spec.Cwd, want.Spec.Script = "api", dir, filepath.Join(dir, "server.js")
			want.Spec.MaxMemoryRestart, want.Spec.MaxCPUPercent = 300<<20, 80
			want.Spec.Env = spec.Env{"A": "defaults", "B": "app", "C": "defaults' profile", "D": "app's profile"}
			if diff := cmp.Diff(want, apps[0]); diff != "" {
				t.Error(diff)
			}
			if worker := apps[1].Spec; worker.Name != "worker" || worker.MaxCPUPercent != 200 || worker.Env["D"] != "defaults' profile" {
				t.Errorf("the second app is %+v", worker)
			}
		})
	}
}

func TestAValueOfSeveralLinesHasNoCarriageReturns(t *testing.T) {
	_, apps := load(t, write(t, "[[apps]]\r\nscript = '''\r\necho a\r\nsleep 5'''\r\n"), "")
	if got, want := apps[0].Spec.Script, "echo a\nsleep 5"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADecimalReachesTheAppAsWritten(t *testing.T) {
	_, apps := load(t, write(t, `[[apps]]
script = "a.py" # isn't 2.0
args = [+3.10, -1.0, 0.1234567890123456789]
max_cpu_percent = 50.0
kill_timeout = 1500.0
[apps.env]
PYTHON = 3.10
BASIC = "a \" 1.0 # \\"
LITERAL = 'a 1.0 \'
LONG = """a "1.0" \""" 2.0""""
RAW = '''a ' 1.0''''
LAST=2.0`), "")
	want := apps[0].Spec
	want.Args, want.MaxCPUPercent, want.KillTimeout = spec.Words{"+3.10", "-1.0", "0.1234567890123456789"}, 50, spec.Duration(1500*time.Millisecond)
	want.Env = spec.Env{
		"PYTHON": "3.10", "BASIC": `a " 1.0 # \`, "LITERAL": `a 1.0 \`, "LONG": `a "1.0" """ 2.0"`, "RAW": "a ' 1.0'", "LAST": "2.0",
	}
	if diff := cmp.Diff(want, apps[0].Spec); diff != "" {
		t.Error(diff)
	}
}

func TestBadFiles(t *testing.T) {
	const app = "[[apps]]\nname = 'api'\nscript = 'a.js'\n"
	for text, want := range map[string]string{
		"":                            "has no apps",
		"[apps]\nscript = 'a.js'":     "start each app with [[apps]]",
		"[[app]]\nscript = 'a.js'":    "app: unknown key; did you mean apps?",
		"script = 'a.js'":             "script: is outside any app",
		"apps = [1]":                  "app 1: must be a table",
		"[[apps]]\nname = 'api'":      `app "api": script: is missing`,
		"[[apps]]\nname = ''":         "app 1: name: is empty",
		app + "cwd = oops":            "line 4: ",
		app + "max_memory = '1G'":     `app "api": max_memory: unknown key; did you mean max_memory_restart?`,
		app + "[apps.profile.dev]":    "profile: unknown key; did you mean profiles?",
		app + "max_cpu_percent = nan": `app "api": max_cpu_percent: must be a finite number > 0`,
		app + "env.A = 03.10":         "line 4: ",
		app + "env.A = 2030-01-02":    "A must be text in quotes, not a date or time",
		app + "deny_gpu = 3":          `app "api": deny_gpu: must be true or false`,
		app + app:                     `duplicate name "api", in apps 1 and 2`,

		"[defaults]\nmax_cpu_percent = -1\n" + app:         "[defaults]: max_cpu_percent: ",
		app + "[apps.profiles.prod]\nkill_timeout = 'now'": `app "api", profile "prod": kill_timeout: `,
		app + "[apps.profiles]\nprod = 1":                  `app "api", profile "prod": must be a table`,
	} {
		path := write(t, text)
		if _, err := Load(path, "", nil); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want the path and %q", text, err, want)
		}
	}
}

func TestAnUnknownProfileIsRefused(t *testing.T) {
	file, _ := load(t, write(t, layered), "")
	if _, err := file.Apps("deb"); err == nil || !strings.Contains(err.Error(), `unknown profile "deb"; did you mean dev?`) {
		t.Errorf("got %v", err)
	}
}

func TestAppsKeepTheirProfiles(t *testing.T) {
	path := write(t, layered)
	file, base := load(t, path, "")
	_, dev := load(t, path, "dev")
	for name, c := range map[string]struct{ listed, want []api.App }{
		"none listed":                  {nil, base},
		"a new app follows the others": {dev[:1], dev},
		"each its own":                 {[]api.App{base[0], dev[1]}, []api.App{base[0], dev[1]}},
	} {
		got, err := file.AppsAsStarted(c.listed)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRereadDropsWhatTheFileDropped(t *testing.T) {
	path := write(t, layered)
	_, listed := load(t, path, "dev")
	if err := os.WriteFile(path, []byte("[[apps]]\nname = 'api'\nscript = 'b.js'\nprofiles.dev.env.E = 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	apps, _, err := Reread(listed[:1], nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(spec.Env{"E": "1"}, apps[0].Spec.Env); diff != "" {
		t.Error(diff)
	}
	if _, _, err := Reread(listed, nil); err == nil || !strings.Contains(err.Error(), `no app is named "worker"`) {
		t.Errorf("for an app that left the file, got %v", err)
	}
}
