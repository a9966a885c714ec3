package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/cmd/3pm/internal/startup"
	"threepm/units/systemd"
)

func healthy() Facts {
	return Facts{
		Home: "/home/ann/.3pm", Username: "ann", Booted: true, Lingers: true,
		Way:            systemd.Way{Mechanism: systemd.ByScope, V2: true, Controllers: []string{"cpu", "memory"}},
		Unit:           startup.Unit{Home: "/home/ann/.3pm", Enabled: true},
		ProgramVersion: api.Version, Agent: api.Agent{PID: 7, Version: api.Version},
		FreeBytes: 1 << 30, PipePages: 16384, OpenFiles: 4096,
	}
}

func TestAHealthyHostHasNothingToMend(t *testing.T) {
	for _, check := range healthy().Report().Checks {
		if check.Status != OK || check.Remedy != "" {
			t.Errorf("%+v", check)
		}
	}
}

func TestEachProblemHasItsRemedy(t *testing.T) {
	for _, c := range []struct {
		name   string
		status Status
		remedy string
		spoil  func(*Facts)
	}{
		{"cgroup", Warning, "boot v2", func(f *Facts) { f.Way = systemd.Way{Remedy: "boot v2"} }},
		{"enforcement", Warning, "delegate", func(f *Facts) { f.Way.Problem, f.Way.Remedy = "no cpu", "delegate" }},
		{"linger", Warning, "enable-linger ann", func(f *Facts) { f.Lingers = false }},
		{"boot", Warning, "startup --user ann", func(f *Facts) { f.Lingers = false }},
		{"boot", Warning, "3pm startup", func(f *Facts) { f.Unit.Enabled = false }},
		{"boot", Warning, "THREEPM_HOME='/a b' 3pm unstartup", func(f *Facts) { f.Unit.Home = "/a b" }},
		{"versions", Failure, "install", func(f *Facts) { f.ProgramErr = errors.New("missing") }},
		{"versions", Warning, "install", func(f *Facts) { f.ProgramVersion = "0.0.1" }},
		{"agent", Warning, "3pm update", func(f *Facts) { f.Agent.Version = "0.0.1" }},
		{"agent", Warning, "3pm resurrect", func(f *Facts) { f.Agent, f.SavedApps = api.Agent{}, true }},
		{"disk", Warning, "3pm flush", func(f *Facts) { f.FreeBytes = 1 << 20 }},
		{"disk", Failure, "3pm flush", func(f *Facts) { f.FreeBytes = 0 }},
		{"pipes", Warning, "pipe-user-pages-soft=38400", func(f *Facts) { f.Rows = 500 }},
		{"files", Warning, "ulimit", func(f *Facts) { f.Rows = 1000 }},
	} {
		facts := healthy()
		c.spoil(&facts)
		report := facts.Report()
		got := report.Checks[slices.IndexFunc(report.Checks, func(check Check) bool { return check.Name == c.name })]
		if got.Status != c.status || !strings.Contains(got.Remedy, c.remedy) || report.OK != (c.status != Failure) {
			t.Errorf("got %+v and ok %t, want a %s mended by %q", got, report.OK, c.status, c.remedy)
		}
	}
}

func TestLookingCreatesNoHome(t *testing.T) {
	dir := home.Dir(filepath.Join(t.TempDir(), "not/yet"))
	facts := Gather(t.Context(), dir, client.New(dir))
	if facts.Agent.PID != 0 || facts.AgentErr != nil || facts.DiskErr != nil || facts.FreeBytes == 0 || facts.OpenFiles == 0 {
		t.Errorf("%+v", facts)
	}
	if _, err := os.Stat(string(dir)); !os.IsNotExist(err) {
		t.Errorf("the home: %v", err)
	}
}
