package spec

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func patched(t *testing.T, patches ...Patch) Spec {
	t.Helper()
	s := Default()
	for _, patch := range patches {
		var err error
		if s, err = s.With(patch); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func wantKeyError(t *testing.T, err error, key, text string) {
	t.Helper()
	if got, ok := errors.AsType[*KeyError](err); !ok || got.Key != key || !strings.Contains(got.Error(), text) {
		t.Errorf("got error %v, want one about %s that says %q", err, key, text)
	}
}

func TestWithReadsValues(t *testing.T) {
	for _, tt := range []struct {
		key   string
		value any
		want  string
	}{
		{"args", `-v "two words" $HOME`, `-v 'two words' \$HOME`},
		{"args", []any{"--port", int64(80), 1.5, true}, "--port 80 1.5 true"},
		{"instances", "max", "max"},
		{"instances", int64(0), "max"},
		{"instances", "-1", "-1"},
		{"env", map[string]any{"B": "secret", "A": int64(1)}, "A B"},
		{"max_memory_restart", int64(1 << 20), "1M"},
		{"max_memory_restart", float64(1 << 40), "1T"},
		{"max_cpu_percent", "80%", "80"},
		{"max_cpu_percent", 0.5, "0.5"},
		{"limit_scope", "leader", "leader"},
		{"deny_gpu", "true", "true"},
		{"stop_exit_codes", int64(0), "0"},
		{"stop_exit_codes", "0, 2", "0 2"},
		{"restart_delay", int64(0), "0s"},
		{"restart_delay", nil, ""},
		{"max_restarts", int64(0), "0"},
		{"kill_signal", int64(15), "SIGTERM"},
		{"kill_timeout", 2500.0, "2.5s"},
	} {
		s := patched(t, Patch{tt.key: tt.value})
		if setting, _ := Lookup(tt.key); setting.Text(&s) != tt.want {
			t.Errorf("%s = %#v reads as %q, want %q", tt.key, tt.value, setting.Text(&s), tt.want)
		}
	}
}

func TestWithRefusesValues(t *testing.T) {
	for _, tt := range []struct {
		key   string
		value any
		want  string
	}{
		{"max_memory", "1G", "did you mean max_memory_restart?"},
		{"killTimeout", "1s", "did you mean kill_timeout?"},
		{"scripts", "a.js", "did you mean script?"},
		{"name", int64(3), "text in quotes, not 3"},
		{"script", "a\x00b", "NUL"},
		{"args", `"open`, "every quote closed"},
		{"args", []any{[]any{"x"}}, "not a list"},
		{"instances", 1.5, `"max" or a whole number`},
		{"instances", []any{"max"}, "not a list"},
		{"env", "A=1", "table"},
		{"env", map[string]any{"A=B": "1"}, "name of a variable"},
		{"env", map[string]any{"A": map[string]any{}}, "A must be"},
		{"env", map[string]any{"A": nil, "B": nil, "C": nil}, "A must be text in quotes, not null"},
		{"max_memory_restart", true, "such as 300M"},
		{"max_cpu_percent", int64(0), "finite number > 0"},
		{"max_cpu_percent", int64(-1), "finite number > 0"},
		{"max_cpu_percent", math.NaN(), "finite number > 0"},
		{"max_cpu_percent", math.Inf(1), "finite number > 0"},
		{"limit_scope", "group", "one of tree, leader"},
		{"deny_gpu", "yes", "true or false"},
		{"deny_gpu", map[string]any{}, "not a table"},
		{"stop_exit_codes", []any{int64(256)}, "0 to 255"},
		{"max_restarts", int64(-1), "whole number"},
		{"min_uptime", "-1s", "milliseconds"},
	} {
		_, err := Default().With(Patch{tt.key: tt.value})
		wantKeyError(t, err, tt.key, tt.want)
	}
}

func TestWithLayers(t *testing.T) {
	first := Patch{"env": map[string]any{"A": "1", "B": "1"}, "args": "a b", "restart_delay": "1s", "max_restarts": "3"}
	base := patched(t, first)
	got, err := base.With(Patch{"env": map[string]any{"B": "2"}, "args": "c", "restart_delay": "2s", "max_restarts": nil})
	if err != nil {
		t.Fatal(err)
	}
	want := patched(t, Patch{"env": map[string]any{"A": "1", "B": "2"}, "args": "c", "restart_delay": "2s"})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("layered spec (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(patched(t, first), base); diff != "" {
		t.Errorf("the spec underneath changed (-want +got):\n%s", diff)
	}
}

func TestAutorestartFollowsPolicy(t *testing.T) {
	off, on := Patch{"autorestart": false}, Patch{"autorestart": true}
	never, onFailure := Patch{"restart_policy": "never"}, Patch{"restart_policy": "on-failure"}
	for _, tt := range []struct {
		patches []Patch
		want    RestartPolicy
	}{
		{[]Patch{off}, RestartNever},
		{[]Patch{never}, RestartNever},
		{[]Patch{never, on}, RestartAlways},
		{[]Patch{off, onFailure}, RestartOnFailure},
		{[]Patch{onFailure, on}, RestartOnFailure},
		{[]Patch{onFailure, off}, RestartNever},
	} {
		if s := patched(t, tt.patches...); s.RestartPolicy != tt.want || s.Autorestart != (tt.want != RestartNever) {
			t.Errorf("%v gives %s and autorestart %t, want %s", tt.patches, s.RestartPolicy, s.Autorestart, tt.want)
		}
	}
	_, err := Default().With(Patch{"autorestart": false, "restart_policy": "always"})
	wantKeyError(t, err, "autorestart", "contradicts")
}

func TestJSONHoldsOnlyWhatDiffers(t *testing.T) {
	data, err := json.Marshal(patched(t, Patch{
		"script": "a.js", "max_memory_restart": "1K", "max_restarts": "0", "restart_delay": "0", "kill_timeout": "1.6s",
	}))
	if want := `{"max_memory_restart":1024,"max_restarts":0,"restart_delay":0,"script":"a.js"}`; string(data) != want {
		t.Errorf("got %s, %v; want %s", data, err, want)
	}
}

func TestView(t *testing.T) {
	data, err := json.Marshal(patched(t, Patch{"env": map[string]any{"TOKEN": "secret"}, "max_memory_restart": "1K"}).View())
	if err != nil {
		t.Fatal(err)
	}
	wants := []string{`"env":["TOKEN"]`, `"args":[]`, `"instances":1,`, `"max_memory_restart":1024`, `"max_cpu_percent":null`, `"min_uptime":1000`}
	for _, key := range Keys() {
		wants = append(wants, `"`+key+`":`)
	}
	for _, want := range wants {
		if !strings.Contains(string(data), want) {
			t.Errorf("no %s in %s", want, data)
		}
	}
	if strings.Contains(string(data), "secret") {
		t.Errorf("an environment value shows in %s", data)
	}
}

// Whatever loads must be saved and loaded again unchanged, or an app would
// change when its agent restarts.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[]`, `{"autorestart":false}`, `{"instances":"max","restart_delay":0,"max_restarts":0}`,
		`{"args":[],"env":{},"stop_exit_codes":[]}`, `{"kill_signal":40,"instances":-2,"max_cpu_percent":0.001}`,
		`{"name":"日本","script":"a b","args":"'x y' ''","env":{"A":1,"B":""},"max_memory_restart":"1.5G","limit_scope":"leader",
		  "restart_policy":"on-failure","stop_exit_codes":[0,2],"min_uptime":"87600h","kill_signal":"term","deny_gpu":true}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var loaded, again Spec
		if json.Unmarshal(data, &loaded) != nil {
			return
		}
		saved, err := json.Marshal(loaded)
		if err := errors.Join(err, json.Unmarshal(saved, &again)); err != nil {
			t.Fatalf("%s, saved as %s: %v", data, saved, err)
		}
		if diff := cmp.Diff(loaded, again); diff != "" {
			t.Errorf("%s, saved as %s (-loaded +again):\n%s", data, saved, diff)
		}
	})
}
