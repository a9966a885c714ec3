package ecosystem

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/api"
	"threepm/policy/spec"
)

var update = flag.Bool("update", false, "rewrite the settings table of the manual")

func TestExportLoadsBack(t *testing.T) {
	dump, err := ReadDump("testdata/dump.pm2")
	if err != nil {
		t.Fatal(err)
	}
	apps := []api.App{{Spec: specOf(t, spec.Patch{
		"name": `a "b"`, "script": "echo 'a'\nsleep 5", "cwd": "/", "args": []any{"", `\`}, "instances": "max", "listen": 8000,
		"max_memory_restart": 1234567, "max_cpu_percent": 0.5, "restart_delay": 0, "max_restarts": 0, "kill_signal": "TERM", "watch": true,
		"health": table{"tcp": 8000}, "env": table{"a.b c": "x\r\n\x1b", "EMPTY": ""}, "filter_env": true, "log_max_size": "5G",
	})}}
	for _, app := range dump.Apps {
		apps = append(apps, app.App)
	}
	text, err := Export(apps)
	if err != nil {
		t.Fatal(err)
	}
	_, loaded := load(t, write(t, string(text)), "")
	for i, app := range apps {
		if diff := cmp.Diff(app.Spec, loaded[i].Spec); diff != "" {
			t.Errorf("%s\n%s", diff, text)
		}
	}
}

func TestTheStarterLoadsWithEverySuggestion(t *testing.T) {
	all := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAllString(Starter, "$1")
	if _, apps := load(t, write(t, all), "production"); !apps[0].Spec.CgroupEnforce || apps[0].Spec.Env["NODE_ENV"] != "production" {
		t.Errorf("got %+v", apps[0].Spec)
	}
}

func TestSchemaTypes(t *testing.T) {
	properties := FileSchema().Definitions["app"].Properties
	for key, want := range map[string]string{
		"name": "string", "instances": "string number", "watch": "string boolean array", "log_file": "string boolean",
		"deny_gpu": "boolean", "env": "object", "listen": "string number array", "profiles": "object",
	} {
		if got := strings.Join(properties[key].Types, " "); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	const path, heading = "../../../../docs/ecosystem.md", "| Key | Value | Default | Meaning | pm2's other names |\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), heading)
	want := prose + heading + "|---|---|---|---|---|\n" + settingRows()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Errorf("the page is stale; run: go test ./cmd/3pm/internal/ecosystem -update\n%s", diff)
	}
}

func settingRows() string {
	var rows strings.Builder
	defaults := spec.Default()
	for _, setting := range spec.Settings() {
		var others []string
		for _, key := range spellings(setting.Key) {
			if key != setting.Key {
				others = append(others, "`"+key+"`")
			}
		}
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s | %s |\n", setting.Key, setting.Kind(), setting.Text(&defaults), setting.Help, strings.Join(others, ", "))
	}
	return rows.String()
}
