// Package harness owns what tests of the real programs share: building them,
// giving them a scratch home, and making sure that they leave nothing behind.
package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is generous, as only a failure waits it out.
const Patience = 30 * time.Second

// Build builds 3pm and 3pm-agent into a folder that lasts as long as the test,
// and returns that folder. They get the test's build tags and race detector.
func Build(t testing.TB) string {
	t.Helper()
	bin := t.TempDir()
	cgo, race := "0", "false"
	if Racing() {
		cgo, race = "1", "true"
	}
	goBuild(t, cgo, "-race="+race, "-o", bin, "threepm/cmd/3pm", "threepm/cmd/3pm-agent")
	return bin
}

// BuildProgram builds one package, without the race detector, and returns its path.
func BuildProgram(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), filepath.Base(pkg))
	goBuild(t, "0", slices.Concat(flags, []string{"-o", program, pkg})...)
	return program
}

func goBuild(t testing.TB, cgo string, args ...string) {
	t.Helper()
	build := exec.CommandContext(t.Context(), "go", append([]string{"build", "-buildvcs=false", "-tags=" + buildSetting("-tags")}, args...)...)
	build.Env = append(os.Environ(), "CGO_ENABLED="+cgo)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the programs: %v\n%s", err, output)
	}
}

// Racing reports whether the test has the race detector.
func Racing() bool { return buildSetting("-race") == "true" }

// Portable reports whether the test, and so the programs, have the code that
// macOS runs in place of Linux's own.
func Portable() bool { return slices.Contains(strings.Split(buildSetting("-tags"), ","), "portable") }

func buildSetting(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == key {
				return setting.Value
			}
		}
	}
	return ""
}

// A Skipper is the part of a test, or of a script, that [Need] uses.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Need skips the test, naming the tool, unless every tool is on PATH. With
// CI=true it fails the test instead.
func Need(t Skipper, tools ...string) {
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err == nil {
			continue
		}
		if os.Getenv("CI") == "true" {
			t.Fatal("needs " + tool + ", which CI must install")
		} else {
			t.Skip("needs " + tool + ", which is not on PATH")
		}
	}
}

// Await retries try until it succeeds. After [Patience] it returns the last error.
func Await(try func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*5/4, 200*time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// FreePort returns a loopback TCP port on which nothing listens.
func FreePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// A Sandbox is a scratch folder with a home, and so an agent, of its own.
type Sandbox struct {
	Bin string // from [Build]
	Dir string // absolute, and used by nothing else
}

// Home is the sandbox's THREEPM_HOME.
func (s Sandbox) Home() string { return filepath.Join(s.Dir, ".3pm") }

func (s Sandbox) raceReport() string { return filepath.Join(s.Dir, ".race") }

// Environ returns the variables that keep the programs inside the sandbox.
func (s Sandbox) Environ() []string {
	return []string{
		"PATH=" + s.Bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + s.Dir,
		"THREEPM_HOME=" + s.Home(),
		"THREEPM_SYSTEMD=off",
		"THREEPM_METRICS_INTERVAL_MS=100",
		// By default the race detector holds up every exit for a second.
		"GORACE=atexit_sleep_ms=0 log_path=" + s.raceReport(),
	}
}

// Command returns a command that runs in the sandbox.
func (s Sandbox) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if program == "3pm" {
		program = filepath.Join(s.Bin, program)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Environ()
	return cmd
}

// Close kills the agent, if one runs. It reports the processes that outlive it,
// which it then ends, and any data race in the programs.
func (s Sandbox) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var faults []error
	if s.Command(ctx, "3pm", "ping").Run() == nil {
		if output, err := s.Command(ctx, "3pm", "kill").CombinedOutput(); err != nil {
			faults = append(faults, fmt.Errorf("3pm kill: %w\n%s", err, output))
		}
	}
	faults = append(faults, s.endLeftovers())
	reports, err := filepath.Glob(s.raceReport() + ".*")
	faults = append(faults, err)
	for _, path := range reports {
		report, err := os.ReadFile(path)
		faults = append(faults, err, errors.New(string(report)))
	}
	return errors.Join(faults...)
}
