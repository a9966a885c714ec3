package spec

import (
	"strings"
	"testing"
)

func TestCheckName(t *testing.T) {
	for _, name := range []string{"api", "1-x", "@s/api", "a b", "日本", "All", "/", "👩\u200d💻", strings.Repeat("x", 128)} {
		if err := CheckName(name); err != nil {
			t.Errorf("CheckName(%q): %v", name, err)
		}
	}
	for _, name := range []string{"", " ", "all", "0", "007", "/api/", "a\nb", "\x1b[2J", "a\u202eb", "\xff", strings.Repeat("x", 129)} {
		if CheckName(name) == nil {
			t.Errorf("CheckName(%q) accepts it", name)
		}
	}
}

func TestValidate(t *testing.T) {
	app := Patch{"name": "api", "script": "api.js"}
	for _, patch := range []Patch{
		{},
		{"max_cpu_percent": 0.01, "max_memory_restart": "512"},
		{"cgroup_enforce": true},
		{"cgroup_enforce": true, "max_cpu_percent": 0.1, "max_memory_restart": "1M"},
	} {
		s := patched(t, app, patch)
		if err := s.Validate(); err != nil {
			t.Errorf("%v: %v", patch, err)
		}
	}
	for _, tt := range []struct {
		patch     Patch
		key, want string
	}{
		{Patch{"script": " "}, "script", "missing"},
		{Patch{"name": "7"}, "name", "id"},
		{Patch{"namespace": "all"}, "namespace", "every app"},
		{Patch{"cgroup_enforce": true, "max_cpu_percent": 0.09}, "max_cpu_percent", "at least 0.1"},
		{Patch{"cgroup_enforce": true, "max_memory_restart": "1023K"}, "max_memory_restart", "at least 1M"},
	} {
		s := patched(t, app, tt.patch)
		wantKeyError(t, s.Validate(), tt.key, tt.want)
	}
}

func TestEverySettingIsDeclaredWhole(t *testing.T) {
	flags := map[string]bool{}
	for _, setting := range Settings() {
		if setting.Key == "" || setting.Help == "" {
			t.Errorf("%+v lacks a key or help", setting)
		}
		for _, flag := range []string{setting.Flag, setting.Short} {
			if flag != "" && flags[flag] {
				t.Errorf("%s reuses the flag %s", setting.Key, flag)
			}
			flags[flag] = true
		}
		// A type with no decoder would panic here.
		_, err := Default().With(Patch{setting.Key: []any{[]any{}}})
		wantKeyError(t, err, setting.Key, "")
	}
}
