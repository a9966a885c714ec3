package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"threepm/integration/internal/harness"
)

const (
	projectRoot = "../.."
	readme      = projectRoot + "/README.md"
)

// TestManual holds the README and the pages under docs to the programs.
func TestManual(t *testing.T) {
	runAll(t, map[string]func(rig){
		"first_block": testReadmeBuildsAndStarts,
		"console":     testReadmeConsole,
		"install":     testReadmeInstallIsWhatTheGuestsDo,
		"links":       testLinksResolve,
		"commands":    testShownCommandsExist,
		"colour":      testOnlyATerminalIsColoured,
	})
}

func testReadmeBuildsAndStarts(r rig) {
	harness.Need(r.T, "bash", "python3")
	r.Bin = filepath.Join(r.Dir, "bin")
	script := strings.ReplaceAll(blocks(r.read(readme), "sh")[0], "bin/", `"$SCRATCH"/bin/`)
	cmd := exec.CommandContext(r.Context(), "bash", "-ec", script)
	cmd.Dir = projectRoot
	// Go keeps its caches under the real HOME, and the sampler keeps its real pace.
	cmd.Env = slices.Concat(os.Environ(), []string{"SCRATCH=" + r.Dir}, slices.DeleteFunc(r.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HOME=") || strings.HasPrefix(variable, "THREEPM_METRICS_INTERVAL_MS=")
	}))
	r.output(cmd)
	r.check(harness.Await(func() error {
		if log := r.run("3pm", "logs", "--nostream", "--lines", "100"); !strings.Contains(log, "stopping gracefully") {
			return fmt.Errorf("the guard has not stopped the leak:\n%s", log)
		}
		return nil
	}))
	r.run("3pm", "kill")
}

// testReadmeConsole types the console block. A command that is shown with its
// output only looks, so it is repeated until its output begins in that shape.
func testReadmeConsole(r rig) {
	harness.Need(r.T, "bash", "python3")
	r.check(os.CopyFS(filepath.Join(r.Dir, "docs/examples"), os.DirFS(projectRoot+"/docs/examples")))
	moves, compared := "", 0
	for _, example := range strings.Split("\n"+strings.Join(blocks(r.read(readme), "console"), ""), "\n$ ")[1:] {
		command, want, _ := strings.Cut(example, "\n")
		if strings.HasPrefix(command, "cd ") {
			moves += command + "\n"
			continue
		}
		r.check(harness.Await(func() error {
			if got := r.run("bash", "-ec", moves+command); !strings.HasPrefix(shape(got), shape(want)) {
				return fmt.Errorf("$ %s\n%s\nbut the README has:\n%s", command, got, want)
			}
			return nil
		}))
		if want != "" {
			compared++
		}
	}
	if compared == 0 {
		r.Error("the README shows no output")
	}
}

// shape drops what differs from run to run: figures, folders and column widths.
func shape(output string) string {
	output = regexp.MustCompile(`/\S*/`).ReplaceAllString(output, "")
	output = regexp.MustCompile(`\d[\d.]*`).ReplaceAllString(output, "N")
	var lines []string
	for line := range strings.Lines(output) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

// The install needs systemd and root, so the guest tests run it. This keeps the two in step.
func testReadmeInstallIsWhatTheGuestsDo(r rig) {
	guest := r.read("../guest/guest_test.go") + r.read("../guest/testdata/each/enforce_cpu.txtar")
	inGuest := map[string]string{
		"packaging/build dist":                                                `/packaging/build", "--arch", "amd64", "--format", "deb"`,
		"sudo apt install ./dist/3pm_*_amd64.deb":                             "dpkg --install /srv/3pm.deb",
		"sudo systemctl enable --now 3pm-agent":                               "systemctl $MANAGER enable --now 3pm-agent",
		"sudo 3pm start worker.py --max-memory-restart 512M --cgroup-enforce": "--max-memory-restart 512M --cgroup-enforce",
	}
	_, section, found := strings.Cut(r.read(readme), "## Install on a server\n")
	if !found {
		r.Fatal("the README has no section on installing")
	}
	for line := range strings.Lines(blocks(section, "sh")[0]) {
		command, _, _ := strings.Cut(line, "#")
		if twin, known := inGuest[strings.TrimSpace(command)]; !known || !strings.Contains(guest, twin) {
			r.Errorf("no guest test is known to run: %s", command)
		}
	}
}
