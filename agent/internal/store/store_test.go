package store

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// firstFormat was written by format 1. It never changes: every version must open it.
const firstFormat = "testdata/v1/dump.json"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func dump(t *testing.T, data []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "dump.json")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

// sample is the list in firstFormat.
func sample(t *testing.T) List {
	t.Helper()
	app := func(settings spec.Patch, origin api.Origin, shell *spec.Env, rows ...Row) App {
		s, err := spec.Default().With(settings)
		check(t, err)
		return App{&Definition{App: api.App{Spec: s, Origin: origin}, Shell: shell}, rows}
	}
	shell := &spec.Env{"HOME": "/home/shop", "PATH": "/usr/bin:/bin"}
	return List{NextID: 7, Apps: []App{
		app(spec.Patch{
			"name": "api", "namespace": "web", "script": "/srv/shop/server.js", "cwd": "/srv/shop", "args": "--port '80 80'",
			"env": map[string]any{"NODE_ENV": "production"}, "instances": "2", "kill_signal": "TERM", "kill_timeout": "5s",
			"limit_scope": "leader", "max_cpu_percent": "80.5", "max_memory_restart": "300M", "wait_ready": true,
		}, api.Origin{Base: "/srv/shop", File: "/srv/shop/ecosystem.toml", Profile: "production"}, shell, Row{0, 0, true}, Row{4, 1, false}),
		app(spec.Patch{
			"name": "报表", "script": "/srv/jobs/报表.py", "cwd": "/srv/jobs", "deny_gpu": true, "instances": "max",
			"max_restarts": "0", "restart_delay": "0", "restart_policy": "never", "stop_exit_codes": "0 3",
		}, api.Origin{Base: "/srv/jobs", NameDerived: true}, &spec.Env{}, Row{2, 0, true}),
		app(spec.Patch{"name": "mail", "script": "npm run mail", "cwd": "/srv/shop"}, api.Origin{}, shell, Row{5, 0, true}),
	}}
}

func loads(t *testing.T, path string, want List) {
	t.Helper()
	got, problems, err := Load(path)
	if err != nil || len(problems) > 0 {
		t.Fatalf("problems %q, error %v", problems, err)
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Definition{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the list (-want +got):\n%s", diff)
	}
}

// salvages loads damaged data, and checks that it is reported and kept aside.
func salvages(t *testing.T, data []byte) (names, problem string) {
	t.Helper()
	path := dump(t, data)
	list, problems, err := Load(path)
	check(t, err)
	copies, _ := filepath.Glob(path + ".damaged-*")
	if len(problems) != 1 || len(copies) != 1 || !strings.Contains(problems[0], copies[0]) {
		t.Fatalf("got problems %q and copies %q, want one that names the other", problems, copies)
	}
	check(t, Save(path, list))
	if !bytes.Equal(read(t, copies[0]), data) {
		t.Error("the copy differs from the damaged file")
	}
	for _, app := range list.Apps {
		names += app.Spec.Name + " "
	}
	return strings.TrimSpace(names), problems[0]
}

func TestTheFirstFormatOpens(t *testing.T) {
	data := read(t, firstFormat)
	loads(t, dump(t, data), sample(t))
	loads(t, dump(t, []byte("\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n"))), sample(t))
}

func TestRoundTrip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dump.json")
	loads(t, path, List{}) // there is no file yet
	for _, list := range []List{{NextID: 3}, sample(t)} {
		for range 2 { // the second save uses what the first encoded
			check(t, Save(path, list))
			loads(t, path, list)
		}
	}
	if n := bytes.Count(read(t, path), []byte("/home/shop")); n != 1 {
		t.Errorf("a shared shell is saved %d times", n)
	}
	info, err := os.Stat(path)
	check(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("a file with secrets has mode %s", info.Mode())
	}
}

func TestADamagedFileIsKeptAside(t *testing.T) {
	whole := string(read(t, firstFormat))
	for name, text := range map[string]string{
		"empty": "", "zeroed": strings.Repeat("\x00", 512), "truncated": whole[:len(whole)/2],
		"no version": `{"apps":[]}`, "an array": `[{"name":"api"}]`, "null": "null",
	} {
		t.Run(name, func(t *testing.T) {
			if names, problem := salvages(t, []byte(text)); names != "" || !strings.Contains(problem, "damaged (") {
				t.Errorf("got apps %q and the problem %q", names, problem)
			}
		})
	}
}

func TestNoTruncationPassesForAWholeList(t *testing.T) {
	whole := bytes.TrimSpace(read(t, firstFormat))
	for n := range whole {
		if _, faults, err := Parse(whole[:n]); err != nil || len(faults) == 0 {
			t.Fatalf("the first %d bytes: faults %v, error %v", n, faults, err)
		}
	}
}

func TestOneInvalidAppDoesNotCostTheOthers(t *testing.T) {
	const rows = `[{"id":2,"instance":0,"wanted":true}]`
	for _, test := range []struct{ name, from, to, problem string }{
		{"a negative limit", `"deny_gpu":true`, `"max_cpu_percent":-1`, `"报表" is left out: max_cpu_percent`},
		{"a limit of zero", `"deny_gpu":true`, `"max_cpu_percent":0`, "max_cpu_percent"},
		{"an unknown key", `"deny_gpu"`, `"deny_gpus"`, "did you mean deny_gpu"},
		{"a refused name", `"name":"报表"`, `"name":"all"`, "choose another name"},
		{"no name", `"name":"报表",`, ``, "app number 2"},
		{"a taken name", `"name":"报表"`, `"name":"api"`, "another app has its name"},
		{"no rows", rows, `[]`, "no rows"},
		{"a taken id", rows, `[{"id":4}]`, "row 4"},
		{"an id twice", rows, `[{"id":2},{"id":2,"instance":1}]`, "row 2"},
		{"a later app's id, then a wrong one", rows, `[{"id":5},{"id":-1,"instance":1}]`, "row -1"},
		{"a missing shell", `"shell":1`, `"shell":2`, "no shell 2"},
		{"a damaged shell", `,null]`, `,{"PORT":3000}]`, "shell 1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			names, problem := salvages(t, bytes.Replace(read(t, firstFormat), []byte(test.from), []byte(test.to), 1))
			if names != "api mail" || !strings.Contains(problem, test.problem) {
				t.Errorf("got apps %q and the problem %q, want it to say %q", names, problem, test.problem)
			}
		})
	}
}

func TestTheNextIDIsOneThatARowCanHave(t *testing.T) {
	want := sample(t)
	want.NextID = 6
	for _, id := range []string{"-1", "2", "9223372036854775807"} {
		loads(t, dump(t, bytes.Replace(read(t, firstFormat), []byte(`"next_id":7`), []byte(`"next_id":`+id), 1)), want)
	}
}

func TestANewerFormatIsRefusedAndLeftUntouched(t *testing.T) {
	data := []byte(`{"apps":{"of":"another shape"},"version":99}`)
	path := dump(t, data)
	if _, _, err := Load(path); err == nil || !strings.Contains(err.Error(), "install a newer 3pm") {
		t.Errorf("got %v, want a refusal with its remedy", err)
	}
	if files, _ := filepath.Glob(path + "*"); len(files) != 1 || !bytes.Equal(read(t, path), data) {
		t.Errorf("the folder was changed, and holds %q", files)
	}
}

func TestAFailedWriteLeavesTheEarlierList(t *testing.T) {
	path := dump(t, read(t, firstFormat))
	check(t, os.Mkdir(path+".new", 0o700)) // unlike a mode, this stops root too
	if err := Save(path, List{}); err == nil {
		t.Error("the save did not fail")
	}
	loads(t, path, sample(t))
}

func TestADraftLeftByACrashDoesNotSpoilTheNextSave(t *testing.T) {
	path := dump(t, nil)
	check(t, os.WriteFile(path+".new", bytes.Repeat([]byte("x"), 1<<16), 0o600))
	check(t, Save(path, sample(t)))
	loads(t, path, sample(t))
}

// Whatever is salvaged from a file can be saved, and then loads whole.
func FuzzParse(f *testing.F) {
	f.Add(read(f, firstFormat))
	f.Add([]byte(`{"version":1,"apps":[null,7,{"spec":{"name":"a","script":"b"},"rows":[{}]}],"shells":[{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, _, err := Parse(data)
		if err != nil {
			return
		}
		path := filepath.Join(t.TempDir(), "dump.json")
		check(t, Save(path, list))
		loads(t, path, list)
	})
}
