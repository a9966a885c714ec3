package main

import (
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
)

//go:embed testdata/app.c
var appSource string

const (
	appProgram = "app"
	floodBytes = 200_000_000 // what an app prints on SIGUSR1
)

// An app is one copy of testdata/app.c, as a manager is told of it.
type app struct {
	name    string
	program string
	args    []string
	outFile string
}

func newApps(n int, bin, dir, fifo string) []app {
	apps := make([]app, n)
	for i := range apps {
		name := "app" + strconv.Itoa(i)
		apps[i] = app{
			name:    name,
			program: filepath.Join(bin, appProgram),
			args:    []string{fifo, strconv.Itoa(i), strconv.Itoa(floodBytes)},
			outFile: filepath.Join(dir, name+".log"),
		}
	}
	return apps
}

func (a app) commandLine() string {
	return shellquote.Join(append([]string{a.program}, a.args...)...)
}

func compileApp(ctx context.Context, bin string) error {
	cmd := exec.CommandContext(ctx, "cc", "-O2", "-static", "-o", filepath.Join(bin, appProgram), "-x", "c", "-")
	cmd.Stdin = strings.NewReader(appSource)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("compile the app, which needs cc and a static libc: %w\n%s", err, out)
	}
	return nil
}

// A report is what an app writes when it starts. It carries the app's own
// reading of the clock, so the time the benchmark takes to notice is not counted.
type report struct {
	Index int64
	PID   int64
	At    time.Duration // on the monotonic clock
}

// openReports makes the FIFO that apps report to. Holding it open for writing
// too keeps reads from ending between reports.
func openReports(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("make %s: %w", path, err)
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func readReport(ctx context.Context, fifo *os.File) (report, error) {
	defer context.AfterFunc(ctx, func() { _ = fifo.SetReadDeadline(time.Now()) })()
	var r report
	err := binary.Read(fifo, binary.NativeEndian, &r)
	if ctx.Err() != nil {
		return r, context.Cause(ctx)
	}
	return r, err
}
