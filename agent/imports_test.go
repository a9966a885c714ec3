package agent_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestImportRules(t *testing.T) {
	const (
		direct = `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`
		linked = `{{range .Deps}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`
	)
	for _, rule := range []struct{ packages, imports, forbidden, reason string }{
		{
			"threepm/policy/...", linked, `^threepm/(procfs|units|agent|cmd)\b`,
			"decisions are tested, and carried across an update, with no process or cgroup in sight",
		},
		{
			"threepm/procfs/...", linked, `^threepm/(policy|units|agent|cmd)\b`,
			"the process table is read without knowing what an app is",
		},
		{
			"threepm/units/...", linked, `^threepm/(policy|procfs|agent|cmd)\b`,
			"leaves and units take plain numbers and names; only the agent joins them to apps",
		},
		{
			"threepm/agent/...", linked, `^threepm/cmd\b`,
			"the CLI is one client of the agent among others",
		},
		{
			"threepm/policy/...", direct, `^(os|io|net|log|bufio|context|math/rand|crypto/rand|path/filepath)(/|$)`,
			"the policy does no I/O: the same spec, state, event and time always give the same answer",
		},
		{
			"threepm/cmd/3pm-agent", linked, `(?i)toml|yaml|cobra|charm|bubbletea|tcell|tview`,
			"the agent stays in memory, and only the CLI reads files of apps or draws on a terminal",
		},
		{
			"threepm/cmd/...", linked, `gopsutil|fsnotify`,
			"they are for macOS, and Linux's programs stay small",
		},
	} {
		var stderr strings.Builder
		list := exec.CommandContext(t.Context(), "go", "list", "-f", rule.imports, rule.packages)
		list.Stderr = &stderr
		edges, err := list.Output()
		if err != nil || len(edges) == 0 {
			t.Fatalf("go list %s found nothing: %v\n%s", rule.packages, err, &stderr)
		}
		forbidden := regexp.MustCompile(rule.forbidden)
		for edge := range strings.Lines(string(edges)) {
			if from, to, _ := strings.Cut(strings.TrimSpace(edge), " "); forbidden.MatchString(to) {
				t.Errorf("%s must not depend on %s: %s", from, to, rule.reason)
			}
		}
	}
}
