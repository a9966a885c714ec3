package tools

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"threepm/integration/internal/harness"
)

func TestTools(t *testing.T) {
	runAll(t, map[string]func(rig){
		"types":         testTypesAreCurrent,
		"node":          testNodeClient,
		"page":          testAPIPage,
		"monit":         testDashboard,
		"monit_hostile": testDashboardWithHostileText,
		"monit_long":    testDashboardWithALongList,
		"monit_leaves":  testDashboardRestoresTheTerminal,
	})
}

// runAll builds the programs once, and gives each test a sandbox.
func runAll(t *testing.T, tests map[string]func(rig)) {
	bin := harness.Build(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig{t, harness.Sandbox{Bin: bin, Dir: t.TempDir()}}
			t.Cleanup(func() { r.check(r.Close()) })
			test(r)
		})
	}
}

type rig struct {
	*testing.T
	harness.Sandbox
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// run returns the output of a command that must succeed.
func (r rig) run(program string, args ...string) string {
	r.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*harness.Patience) // cleanups run commands too
	defer cancel()
	return r.output(r.Command(ctx, program, args...))
}

func (r rig) output(cmd *exec.Cmd) string {
	r.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (r rig) write(name, text string) {
	r.Helper()
	r.check(os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600))
}

// read returns a file of the project, by its path from this package.
func (r rig) read(path string) string {
	r.Helper()
	text, err := os.ReadFile(path)
	r.check(err)
	return string(text)
}
