package pm2

import (
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"threepm/integration/internal/harness"
)

// A step is commands, after which the managers are compared.
type step []string

func sessions() map[string][]step {
	return map[string][]step{
		"files": {
			{"start --env production", "start apps.json", "start apps.yml"},
			{"PROBE_SHELL=second restart jobs", "stop ecosystem.config.js --only api", "delete forks"},
			{"startOrRestart ecosystem.config.js --env production", "sendSignal SIGWINCH jobs"},
			{"stop all"},
		},
		"command lines": {
			{
				"start sub/inner.js -i 2 --max-memory-restart 1G --merge-logs --no-autorestart",
				`start probe.js -n one --namespace web --node-args=--max-old-space-size=64 --cron "0 0 1 1 *" -o o.log -e e.log -- -a "b c"`,
				"start wrap.sh --filter-env PROBE_SECRET -- 1",
				`start "node probe.js --line" --name line`,
				"start inner.js --name moved --cwd sub -o moved.log",
				"start npm --name web-npm -- start",
			},
			{"PROBE_SHELL=second restart one --update-env", "scale inner +1", "stop wrap.sh", "stop line"},
		},
	}
}

// A difference is one that is intended.
type difference struct {
	facts string // a pattern over their names
	want  string // a pattern over 3pm's value
	doc   string // words of its entry in docs/pm2.md
}

func differences() []difference {
	return []difference{
		{`.* \$PYTHONUNBUFFERED`, "1", "`PYTHONUNBUFFERED=1` for every app"},
		{`(line|web-npm)/0 \$pm_exec_path`, "node probe.js --line|npm", "`pm_exec_path` is the script as given"},
		{`api/1 \$PORT`, "4001", "`increment_var` keeps counting"},
		{`api/1 pm_(out|err)_log_path`, `\$DIR/HOME/logs/api-(out|error)-1.log`, "An app's instances get consecutive ids"},
		{`moved/0 pm_out_log_path`, `\$DIR/moved.log`, "A relative path in a flag starts at the current folder"},
		{`.* unstable_restarts`, "0", "A restart that you ask for is never unstable"},
		{`inner/. instances`, "3", "`instances` | Follows `scale`"},
		{`probe/0 exec_interpreter`, "python3", "`.py` runs under `python3`"},
		{`web-npm/0 exec_interpreter`, "node", "`exec_interpreter` | A name"},
	}
}

func TestBothManagersAgree(t *testing.T) {
	harness.Need(t, "pm2", "node", "npm", "python3")
	bin := harness.Build(t)
	for name, steps := range sessions() {
		t.Run(name, func(t *testing.T) {
			theirs, ours := newManager(t, "pm2", bin), newManager(t, "3pm", bin)
			for _, step := range steps {
				var want, got facts
				var errs [2]error
				var both sync.WaitGroup
				both.Go(func() { want, errs[0] = theirs.take(step) })
				both.Go(func() { got, errs[1] = ours.take(step) })
				both.Wait()
				must(t, errors.Join(errs[:]...))
				compare(t, step, want, got)
			}
		})
	}
}

func (m *manager) take(s step) (facts, error) {
	for _, line := range s {
		if _, err := m.run(line); err != nil {
			return nil, err
		}
	}
	return m.observe()
}

func compare(t *testing.T, s step, theirs, ours facts) {
	t.Helper()
	all := maps.Clone(theirs)
	maps.Copy(all, ours)
	if len(all) == 0 {
		t.Errorf("after %q, neither manager lists an app", s[0])
	}
	for _, fact := range slices.Sorted(maps.Keys(all)) {
		explains := func(d difference) bool { return matches(d.facts, fact) && matches(d.want, ours[fact]) }
		if theirs[fact] != ours[fact] && !slices.ContainsFunc(differences(), explains) {
			t.Errorf("after %q, %s: pm2 has %q, and 3pm %q", s[0], fact, theirs[fact], ours[fact])
		}
	}
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("^(" + pattern + ")$").MatchString(text)
}

func TestEachDifferenceIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/pm2.md")
	must(t, err)
	for _, d := range differences() {
		if !strings.Contains(string(page), d.doc) {
			t.Errorf("docs/pm2.md does not say %q", d.doc)
		}
	}
}
