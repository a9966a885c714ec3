package command

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// project returns a folder of scripts, with stand-ins for interpreters in bin.
func project(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	const binary = "\x7fELF\x00"
	for mode, files := range map[os.FileMode]map[string]string{
		0o755: {
			"bin/node": binary, "bin/python3": binary, "bin/python3.12": binary, "bin/bash": binary, "bin/sh": binary,
			"bin/npm": "#!/usr/bin/env node\n", "server": binary, "tool": "#!/bin/sh\n",
			"windows": "#!/usr/bin/env sh\r\n", "manage": "#!/usr/bin/env python3 -O\n",
		},
		0o644: {
			"app.js": "", "app.mjs": "", "app.py": "", "app.sh": "", "app.rb": "", "my app.js": "", "sub/app.js": "",
			"www": "listen()", "plain": "#!/usr/bin/env sh\n",
		},
	} {
		for name, text := range files {
			path := filepath.Join(dir, name)
			if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), mode)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func complete(t *testing.T, dir string, patch spec.Patch) api.App {
	t.Helper()
	s, err := spec.Default().With(patch)
	if err != nil {
		t.Fatal(err)
	}
	app, err := Complete(api.App{Spec: s, Origin: api.Origin{Base: dir}}, spec.Env{"HOME": "/home/ada"})
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func TestResolve(t *testing.T) {
	dir := project(t)
	for _, tt := range []struct {
		patch         spec.Patch
		want          string // the arguments, joined by |, without the folder
		node, wrapper bool
	}{
		{spec.Patch{"script": "app.js", "interpreter_args": "--inspect", "args": "a 'b c'"}, "bin/node|--inspect|app.js|a|b c", true, false},
		{spec.Patch{"script": "app.mjs"}, "bin/node|app.mjs", true, false},
		{spec.Patch{"script": "my app.js"}, "bin/node|my app.js", true, false},
		{spec.Patch{"script": "www"}, "bin/node|www", true, false},
		{spec.Patch{"script": "npm", "args": "start"}, "bin/node|bin/npm|start", true, true},
		{spec.Patch{"script": "app.py"}, "bin/python3|app.py", false, false},
		{spec.Patch{"script": "app.js", "interpreter": "./bin/python3.12"}, "bin/python3.12|app.js", false, false},
		{spec.Patch{"script": "manage"}, "bin/python3|-O|manage", false, false},
		{spec.Patch{"script": "app.sh"}, "bin/bash|app.sh", false, true},
		{spec.Patch{"script": "app.sh", "interpreter": "none"}, "app.sh", false, false},
		{spec.Patch{"script": "server", "args": "-v"}, "server|-v", false, false},
		{spec.Patch{"script": "tool"}, "/bin/sh|tool", false, true},
		{spec.Patch{"script": "plain"}, "bin/sh|plain", false, true},
		{spec.Patch{"script": "windows"}, "bin/sh|windows", false, true},
		{spec.Patch{"script": "echo $A", "args": []any{"$B; c"}}, "bin/bash|-c|echo $A '$B; c'", false, true},
		{spec.Patch{"script": "python3 app.py"}, "bin/bash|-c|python3 app.py", false, true},
	} {
		s := complete(t, dir, tt.patch).Spec
		command, err := Resolve(&s, spec.Env{"PATH": dir + "/bin"})
		got := strings.ReplaceAll(strings.Join(command.Args, "|"), dir+"/", "")
		if err != nil || got != tt.want || command.Node != tt.node || command.Wrapper != tt.wrapper || command.Path != command.Args[0] {
			t.Errorf("%v: got %+v, %v; want %s, node %t, wrapper %t", tt.patch, command, err, tt.want, tt.node, tt.wrapper)
		}
	}
}

func TestResolveNamesWhatIsMissing(t *testing.T) {
	dir := project(t)
	for want, patch := range map[string]spec.Patch{
		"script not found: " + dir + "/gone.js": {"script": "gone.js"},
		dir + "/sub is not a file":              {"script": "sub"},
		"folder not found: " + dir + "/gone":    {"script": "app.js", "cwd": "gone"},
		"no dir/app.js is no file":              {"script": "no dir/app.js"},
		"nosuchprog no program":                 {"script": "nosuchprog --x"},
		"interpreter not found: ruby":           {"script": "app.rb"},
		"interpreter not found: bun":            {"script": "app.js", "interpreter": "bun"},
	} {
		s := complete(t, dir, patch).Spec
		if _, err := Resolve(&s, spec.Env{"PATH": dir + "/bin"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", patch, err, want)
		}
	}
}

func TestCompleteMakesPathsAbsolute(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "current") // a link, which must stay in the paths
	if err := os.Symlink(project(t), dir); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		patch     spec.Patch
		key, want string
	}{
		{spec.Patch{"script": "app.js"}, "cwd", dir},
		{spec.Patch{"script": "./app.js"}, "script", dir + "/app.js"},
		{spec.Patch{"script": "app.js", "cwd": "sub"}, "script", dir + "/sub/app.js"},
		{spec.Patch{"script": "app.py", "cwd": "sub"}, "script", dir + "/app.py"},
		{spec.Patch{"script": "npm"}, "script", "npm"},
		{spec.Patch{"script": "./server --port 80"}, "script", "./server --port 80"},
		{spec.Patch{"script": "app.js", "env_file": ".env"}, "env_file", dir + "/.env"},
		{spec.Patch{"script": "app.js", "out_file": "~/out.log"}, "out_file", "/home/ada/out.log"},
	} {
		app := complete(t, dir, tt.patch)
		if setting, _ := spec.Lookup(tt.key); setting.Text(&app.Spec) != tt.want {
			t.Errorf("%v: %s is %s, want %s", tt.patch, tt.key, setting.Text(&app.Spec), tt.want)
		}
		if again, err := Complete(app, nil); err != nil || len(spec.Diff(&app.Spec, &again.Spec)) > 0 || again.Origin != app.Origin {
			t.Errorf("%v: completing again gives %+v, %v", tt.patch, again, err)
		}
	}
}

func TestCompleteDerivesNames(t *testing.T) {
	dir := project(t)
	for script, want := range map[string]string{
		"sub/app.js": "app", "my app.js": "my app", "npm": "npm", "npm run dev": "npm run dev",
		"python3 -u worker.py --fast": "worker", "./server --port=$PORT": "server",
	} {
		if app := complete(t, dir, spec.Patch{"script": script}); app.Spec.Name != want || !app.Origin.NameDerived {
			t.Errorf("%q is named %q (derived: %t), want %q", script, app.Spec.Name, app.Origin.NameDerived, want)
		}
	}
	if app := complete(t, dir, spec.Patch{"script": "app.js", "name": "api"}); app.Spec.Name != "api" || app.Origin.NameDerived {
		t.Errorf("a given name became %q (derived: %t)", app.Spec.Name, app.Origin.NameDerived)
	}
}
