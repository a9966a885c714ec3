package ecosystem

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// writeAs saves a file in a folder of its own, and makes another the current one.
func writeAs(t *testing.T, name, text string) (path, cwd string) {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil && strings.HasSuffix(name, "js") {
		if os.Getenv("CI") == "true" {
			t.Fatal("node is not installed")
		}
		t.Skip("node is not installed")
	}
	path, cwd = filepath.Join(t.TempDir(), name), t.TempDir()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(cwd)
	return path, cwd
}

func TestEveryShapeIsTheSameApp(t *testing.T) {
	const app = `{name: 'api', "script": "./a.js", instances: "2", /* 3pm's own */ maxCpuPercent: 80, env: {N: 1,},}`
	const yaml = "name: api\nscript: ./a.js\ninstances: 2\nmax_cpu_percent: 80\nenv: {N: 1}\n"
	indented := strings.ReplaceAll(yaml, "\n", "\n  ")
	for name, text := range map[string]string{
		"apps.json": "// apps\n{apps: [" + app + ",]} // end", "pm2.json": "{pm2: [" + app + "]}", "bare.json": app,
		"list.json": "[" + app + "]", "one.json": "{apps: " + app + "}", "windows.JSON": "\ufeff// apps\r\n" + app + "\r\n",
		"bare.yml": "---\n" + yaml + "---\n", "list.yaml": "- " + indented, "one.yml": "apps:\n  " + indented,
		"apps.yml":           "apps:\n- " + indented,
		"a.config.js":        "setInterval(() => {}, 1000); module.exports = {apps: [false && {}, " + app + "]}",
		"a.config.cjs":       "module.exports = Promise.resolve([" + app + "])",
		"default.config.mjs": "export default {apps: [" + app + "]}", "named.config.mjs": "export const apps = [" + app + "]",
	} {
		t.Run(name, func(t *testing.T) {
			path, cwd := writeAs(t, name, text)
			file, apps := load(t, path, "")
			want := api.App{Spec: spec.Default(), Origin: api.Origin{Base: cwd, File: path, PM2: true}}
			s := &want.Spec
			s.Name, s.Cwd, s.Script, s.Instances = "api", cwd, filepath.Join(cwd, "a.js"), 2
			s.MaxCPUPercent, s.Treekill, s.Env = 80, true, spec.Env{"N": "1"}
			if diff := cmp.Diff([]api.App{want}, apps); diff != "" || len(file.Warnings()) > 0 {
				t.Error(diff, file.Warnings())
			}
		})
	}
}

func TestPM2sKeysAndValues(t *testing.T) {
	for _, c := range []struct{ given, key, want string }{
		{`exec_mode: "cluster_mode"`, "exec_mode", "cluster"},
		{`nodeArgs: "--a --b"`, "interpreter_args", "--a --b"},
		{`args: "a\\b 'c d' it's \"\" --k=\"v w\""`, "args", spec.Words{`a\b`, "c d", "it's", `--k="v w"`}.String()},
		{`ignore_watch: "tmp logs"`, "ignore_watch", "tmp logs"},
		{`cwd: "/srv", err_file: "logs/e.log"`, "error_file", "/srv/logs/e.log"},
		{`cwd: "/srv", envFile: ".env"`, "env_file", "/srv/.env"},
		{`cwd: "/srv", pid: "a.pid"`, "pid_file", "/srv/a.pid"},
		{`out_file: "", output: "NULL"`, "out_file", os.DevNull},
		{`log: true`, "log_file", "true"},
		{`treekill: false`, "treekill", "false"},
		{`autorestart: false`, "restart_policy", "never"},
		{`name: "", cwd: false, args: [], instances: null, max_memory_restart: 0, port: "", env: ""`, "name", "a"},
		{`ignore_watch : ["[\/\\]\./"] // c` + "\n", "ignore_watch", spec.Texts{`[/\]./`}.String()},
		{`instances: "max"`, "merge_logs", "true"},
		{`instances: 0, exec_mode: "fork"`, "merge_logs", "true"},
		{`name: "a"`, "merge_logs", "true"},
		{`instances: 2`, "merge_logs", "false"},
		{`instances: "max", exec_mode: "cluster_mode"`, "merge_logs", "false"},
		{`instances: "max", combine_logs: false`, "merge_logs", "false"},
		{`uid: 33`, "user", "33"},
	} {
		path, _ := writeAs(t, "a.json", "{script: './a.js', "+c.given+"}")
		file, apps := load(t, path, "")
		setting, _ := spec.Lookup(c.key)
		if got := setting.Text(&apps[0].Spec); got != c.want || len(file.Warnings()) > 0 {
			t.Errorf("%s: %s is %q, want %q; warnings: %q", c.given, c.key, got, c.want, file.Warnings())
		}
	}
}

func TestVariablesAndProfiles(t *testing.T) {
	path, _ := writeAs(t, "a.yml", `
deploy:
  production: {env: {DEPLOY: d, MODE: deploy, LIST: deploy}}
apps:
- &api
  name: api
  script: a.js
  port: 80
  append_env_to_name: true
  env: {MODE: dev, LIST: [1, a&b], NONE: null, ON: true, VERSION: 1.10, PIN: 0123, DAY: 2020-01-02, 7: x}
  env_production: {MODE: production}
  profiles: {production: {maxMemoryRestart: 1G, env: {OWN: o}}}
- {<<: *api, name: twin, append_env_to_name: false}
`)
	_, apps := load(t, path, "production")
	want := spec.Env{
		"DEPLOY": "d", "MODE": "production", "LIST": `[1,"a&b"]`, "NONE": "null", "ON": "true", "PORT": "80",
		"VERSION": "1.10", "PIN": "0123", "DAY": "2020-01-02", "7": "x", "OWN": "o",
	}
	for i, name := range []string{"api-production", "twin"} {
		s := apps[i].Spec
		if diff := cmp.Diff(want, s.Env); diff != "" || s.Name != name || s.MaxMemoryRestart != 1<<30 {
			t.Errorf("%s is named %s, with the limit %s\n%s", name, s.Name, s.MaxMemoryRestart, diff)
		}
	}
}

func TestWhatOnlyJavaScriptCanSay(t *testing.T) {
	path, cwd := writeAs(t, "a.config.js", `process.env.LOADED = "dotenv";
module.exports = {script: "a.js", cwd: __dirname, ignore_watch: ["tmp", /\.log$/i], env: {GONE: process.env.NO_SUCH, AT: process.cwd()}}`)
	_, apps := load(t, path, "")
	s := apps[0].Spec
	if diff := cmp.Diff(spec.Env{"LOADED": "dotenv", "AT": cwd}, s.Env) + cmp.Diff(spec.Texts{"tmp", `/(?i)\.log$/`}, s.IgnoreWatch) +
		cmp.Diff(filepath.Dir(path), s.Cwd); diff != "" {
		t.Error(diff)
	}
}

func TestWarnings(t *testing.T) {
	path, _ := writeAs(t, "a.json", `{deploy: {}, aps: 1, apps: [
		{name: "a", script: "a.js", instnaces: 2, vizion: false, out: "x", out_file: "y"},
		{name: "b", script: "echo; echo", max_memory_restart: "1G", vizion: false, windowsHide: true}]}`)
	file, _ := load(t, path, "production")
	var want []string
	for _, warning := range []string{
		"aps: unknown key, ignored; did you mean apps?",
		`app "a": out: ignored, as out_file says otherwise; keep one of the two`,
		`app "a": instnaces: unknown key, ignored; did you mean instances?`,
		"ignored, as 3pm has no use for them: deploy, vizion, windowsHide",
		`app "b": ` + wrapperNote,
		`unknown profile "production"; the file has no profiles`,
	} {
		want = append(want, path+": "+warning)
	}
	if diff := cmp.Diff(want, file.Warnings()); diff != "" {
		t.Error(diff)
	}
}

func TestBadFilesOfPM2(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", " \n", "has no apps"},
		{"a.json", "{app: []}", "has no apps"},
		{"a.json", "\n{\nscript: 'a.js'\nname: 'a'}", "line 4: "},
		{"a.json", "['a.js']", "app 1: must be an object"},
		{"a.json", "{name: 'a', sript: 'a.js'}", "sript: unknown key, ignored; did you mean script?"},
		{"a.json", "{script: 'a.js', kill_timeout: 'soon'}", "kill_timeout: must be"},
		{"a.json", "{script: 'a.js', port: 1, env: 'production'}", "env: must be a table"},
		{"a.json", "{script: 'a.js', env_test: 1}", `profile "test": env: must be a table`},
		{"a.yml", "# nothing\n", "has no apps"},
		{"a.yml", "script: a.js\nname: a: b\n", "line 2: "},
		{"a.yml", "script: a.js\nscript: b.js\n", "line 2: "},
		{"a.yml", "script: a.js\n---\nscript: b.js\n", "a second document"},
		{"a.config.js", "\nthrow new Error('no key')", "line 2: Error: no key"},
		{"a.config.js", "\n\nmodule.exports = {a b}", "line 3: SyntaxError"},
		{"a.config.mjs", "\n\nexport default {a b}", "line 3: SyntaxError"},
		{"a.config.js", "require('absent')", "line 1: Error: Cannot find module 'absent'"},
		{"a.config.js", "process.exit(0)", "node ended before"},
		{"a.config.js", "module.exports = new Promise(() => {})", "node ended before"},
		{"a.config.js", "module.exports = () => ({})", "exports a function"},
		{"a.config.js", "const apps = []", "has no apps"},
		{"a.config.js", "module.exports = {script: 'a.js', instances: Number('x')}", `instances: must be`},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, _ := writeAs(t, c.name, c.text)
			if _, err := Load(path, "", nil); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q: got %v, want the path and %q", c.text, err, c.want)
			}
		})
	}
}

func TestAFileThatNeverReturnsIsEnded(t *testing.T) {
	path, cwd := writeAs(t, "a.config.js", "for (;;);")
	if _, err := evaluate(api.Origin{File: path, Base: cwd}, nil, 200*time.Millisecond); err == nil || !strings.Contains(err.Error(), "still loading") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAreToldByTheirEnding(t *testing.T) {
	for path, want := range map[string]bool{
		"a.json": true, "A.YML": true, "pm2.config.cjs": true, "-": true, "a.json.js": false, "ecosystem.js": false, "config.js": false,
	} {
		if got := HasExtension(path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct{ add, want string }{
		{"package.json", "no ecosystem file"},
		{"ecosystem.config.cjs", filepath.Join(dir, "ecosystem.config.cjs")},
		{"ecosystem.toml", "several ecosystem files (ecosystem.toml, ecosystem.config.cjs)"},
	} {
		if err := os.WriteFile(filepath.Join(dir, c.add), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Find(dir); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("with %s: got %q, %v", c.add, got, err)
		}
	}
}

func TestInfinityIsNoLimit(t *testing.T) {
	for _, name := range []string{"a.config.js", "a.json"} {
		t.Run(name, func(t *testing.T) {
			text := "{script: './a.js', max_restarts: Infinity}"
			if name == "a.config.js" {
				text = "module.exports = " + text
			}
			path, _ := writeAs(t, name, text)
			if _, apps := load(t, path, ""); apps[0].Spec.MaxRestarts != math.MaxInt32 {
				t.Errorf("max_restarts is %d", apps[0].Spec.MaxRestarts)
			}
		})
	}
}
