package sampler

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"threepm/procfs"
)

// app is a real shell that runs the lines it is given.
type app struct {
	Target
	tb     testing.TB
	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *bufio.Scanner
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startApp(tb testing.TB, id int) *app {
	tb.Helper()
	marker := procfs.Marker{Lineage: fmt.Sprint(tb.Name(), os.Getpid()), ID: id, Gen: 1}
	cmd := exec.Command("sh")
	cmd.Env = append(marker.Environ(), "PATH="+os.Getenv("PATH"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	a := &app{tb: tb, cmd: cmd, stdin: must(cmd.StdinPipe()), stdout: bufio.NewScanner(must(cmd.StdoutPipe()))}
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	a.Target = Target{Marker: marker, Leader: must(procfs.Identify(cmd.Process.Pid)), UID: os.Getuid()}
	tb.Cleanup(a.kill)
	a.run(":")
	return a
}

func (a *app) kill() { _, _ = a.cmd.Process.Kill(), a.cmd.Wait() }

// send gives the shell a line and does not wait for it.
func (a *app) send(line string) { must(fmt.Fprintln(a.stdin, line)) }

// run waits for a line to finish, and returns the one line that it printed.
func (a *app) run(line string) string {
	a.send(line + "\necho done")
	printed := ""
	for a.stdout.Scan() && a.stdout.Text() != "done" {
		printed = a.stdout.Text()
	}
	return printed
}

// fork runs a line that prints a pid. That process ends with the test.
func (a *app) fork(line string) procfs.Identity {
	id := must(procfs.Identify(must(strconv.Atoi(a.run(line)))))
	a.tb.Cleanup(func() { _ = id.Signal(syscall.SIGKILL) })
	return id
}

// sleeper forks a process that ends up as "sleep 60", and waits until it has.
func (a *app) sleeper(line string) procfs.Identity {
	id := a.fork(line)
	await(a.tb, "the child has execed", func() bool {
		command, _ := new(procfs.Reader).Command(id.PID)
		return strings.HasPrefix(string(command), "sleep 60")
	})
	return id
}

func await(tb testing.TB, what string, ok func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(20 * time.Second); !ok(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

func awaitCPU(tb testing.TB, pid int, more time.Duration) {
	tb.Helper()
	from, _ := procfs.CPUTime(pid)
	await(tb, "it has used CPU", func() bool { now, _ := procfs.CPUTime(pid); return now >= from+more })
}

// tracking returns a sampler that the test sweeps by hand.
func tracking(apps ...*app) *Sampler {
	s := New(time.Second)
	for _, a := range apps {
		s.Track(a.Target)
	}
	return s
}

func sample(s *Sampler) Sample { return s.sweep(nil)[0] }

// settle sweeps until no tree has anything left to search for.
func settle(tb testing.TB, s *Sampler) {
	tb.Helper()
	await(tb, "the trees are idle", func() bool {
		s.sweep(nil)
		return !slices.ContainsFunc(s.table.targets, func(t *tracked) bool { return t.searches > 0 })
	})
}

func wantMembers(tb testing.TB, members []Member, want ...procfs.Identity) {
	tb.Helper()
	var got []procfs.Identity
	for _, m := range members {
		got = append(got, m.Identity)
	}
	if !slices.Equal(got, want) {
		tb.Fatalf("members = %+v, want %v", members, want)
	}
}
