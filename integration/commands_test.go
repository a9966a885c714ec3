package integration

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"threepm/integration/internal/harness"
)

type command = func(ts *testscript.TestScript, neg bool, args []string)

// A check returns why it does not hold, and any output that becomes stdout.
type check func(ts *testscript.TestScript, args []string) (output string, err error)

// commands returns the commands that the package's documentation describes.
func commands() map[string]command {
	all := map[string]command{"3pm": cli, "exits": exits, "need": need, "port": port, "signal": signal, "await": await}
	for name, c := range checks() {
		all[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			c.run(ts, neg, args, func(try func() error) error { return try() })
		}
	}
	return all
}

func checks() map[string]check {
	return map[string]check{"alive": alive, "json": lastJSON, "row": row, "prints": prints}
}

func usage(ts *testscript.TestScript, ok bool, form string) {
	if !ok {
		ts.Fatalf("usage: %s", form)
	}
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func cli(ts *testscript.TestScript, neg bool, args []string) {
	status := "0"
	if neg {
		status = "1"
	}
	exits(ts, false, append([]string{status, "3pm"}, args...))
}

func exits(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 2, "exits N PROGRAM ARG...")
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if want := number(ts, args[0]); got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func need(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) > 0, "need TOOL...")
	harness.Need(sessionOf(ts).t, args...)
}

func port(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "port VAR")
	free, err := harness.FreePort()
	ts.Check(err)
	ts.Setenv(args[0], strconv.Itoa(free))
}

func signal(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2 && unix.SignalNum("SIG"+args[0]) != 0, "signal NAME PID")
	own, err := sessionOf(ts).Processes()
	ts.Check(err)
	pid := number(ts, args[1])
	if !slices.Contains(own, pid) {
		ts.Fatalf("pid %d is not a running process of this script", pid)
	}
	ts.Check(syscall.Kill(pid, unix.SignalNum("SIG"+args[0])))
}

func await(ts *testscript.TestScript, neg bool, args []string) {
	not := len(args) > 0 && args[0] == "!"
	if not {
		args = args[1:]
	}
	usage(ts, !neg && len(args) > 0 && checks()[args[0]] != nil, "await [!] CHECK ARG...")
	checks()[args[0]].run(ts, not, args[1:], harness.Await)
}

// run lets attempts try the check, and shows the output of the last try alone.
func (c check) run(ts *testscript.TestScript, neg bool, args []string, attempts func(try func() error) error) {
	var output string
	err := attempts(func() (err error) {
		output, err = c(ts, args)
		switch {
		case !neg:
			return err
		case err == nil:
			return errors.New("the check holds, and should not")
		}
		return nil
	})
	if output != "" {
		fmt.Fprint(ts.Stdout(), output)
	}
	ts.Check(err)
}

func alive(ts *testscript.TestScript, args []string) (string, error) {
	usage(ts, len(args) == 1, "alive PID")
	if !harness.Alive(number(ts, args[0])) {
		return "", fmt.Errorf("pid %s is gone", args[0])
	}
	return "", nil
}

func lastJSON(ts *testscript.TestScript, args []string) (string, error) {
	usage(ts, len(args) > 0, "json TERM...")
	return "", judge(ts.ReadFile("stdout"), args, ts.Setenv)
}

func row(ts *testscript.TestScript, args []string) (string, error) {
	usage(ts, len(args) >= 2, "row TARGET TERM...")
	output, err := runQuietly(ts, "3pm", "show", args[0], "--json")
	if err != nil {
		return output, err
	}
	return output, judge(output, args[1:], ts.Setenv)
}

func prints(ts *testscript.TestScript, args []string) (string, error) {
	usage(ts, len(args) >= 2, "prints REGEXP PROGRAM ARG...")
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	output, err := runQuietly(ts, args[1], args[2:]...)
	if err == nil && !pattern.MatchString(output) {
		err = fmt.Errorf("no match for %#q", args[0])
	}
	return output, err
}

// runQuietly returns a program's stdout without logging it, as testscript would
// at every try.
func runQuietly(ts *testscript.TestScript, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	var stderr strings.Builder
	cmd := sessionOf(ts).Command(ctx, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", program, err, &stderr)
	}
	return string(stdout), err
}
