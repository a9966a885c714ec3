package guest

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"threepm/integration/guest/internal/vm"
)

type command = func(ts *testscript.TestScript, neg bool, args []string)

// A condition returns why it does not hold, and what becomes stdout and stderr.
type condition func(ts *testscript.TestScript, args []string) (vm.Result, error)

// commands returns the commands that the package's documentation describes.
func commands() map[string]command {
	all := map[string]command{"await": await, "save": save, "as": as, "logout": logout, "reboot": reboot}
	for name, c := range conditions() {
		all[name] = func(ts *testscript.TestScript, neg bool, args []string) { c.await(ts, neg, args, 0) }
	}
	return all
}

func conditions() map[string]condition {
	return map[string]condition{"run": run, "3pm": cli, "root": root, "prints": prints, "json": lastJSON, "row": row}
}

func usage(ts *testscript.TestScript, ok bool, form string) {
	if !ok {
		ts.Fatalf("usage: %s", form)
	}
}

func save(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "save VAR")
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

func as(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "as USER")
	ts.Check(sessionOf(ts).become(args[0], ts.Setenv))
}

func logout(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 0, "logout")
	sessionOf(ts).logout(sessionOf(ts).user)
}

func reboot(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 0, "reboot")
	ts.Check(sessionOf(ts).Reboot())
	sessionOf(ts).logoutAll()
}

func await(ts *testscript.TestScript, neg bool, args []string) {
	not := len(args) > 0 && args[0] == "!"
	if not {
		args = args[1:]
	}
	usage(ts, !neg && len(args) > 0 && conditions()[args[0]] != nil, "await [!] CHECK ARG...")
	conditions()[args[0]].await(ts, not, args[1:], vm.Patience)
}

// await tries the condition until it holds or patience ends, and shows the last try's output.
func (c condition) await(ts *testscript.TestScript, neg bool, args []string, patience time.Duration) {
	start := time.Now()
	for {
		result, err := c(ts, args)
		if neg && err == nil {
			err = errors.New("the check holds, and should not")
		} else if neg {
			err = nil
		}
		waited := time.Since(start)
		if err == nil || waited >= patience {
			fmt.Fprint(ts.Stdout(), result.Stdout)
			fmt.Fprint(ts.Stderr(), result.Stderr)
			ts.Check(err)
			return
		}
		// Each try takes the guest's CPU from what is awaited.
		time.Sleep(min(100*time.Millisecond+waited/4, 2*time.Second))
	}
}

func runAs(ts *testscript.TestScript, user string, words []string) (vm.Result, error) {
	usage(ts, len(words) > 0, "run LINE")
	result, err := sessionOf(ts).run(user, strings.Join(words, " "))
	ts.Check(err)
	// A line that could not run must not pass for the failure that a script expects.
	if result.Status == 127 {
		ts.Fatalf("%s", result.Stderr)
	}
	if result.Status != 0 {
		err = fmt.Errorf("exit status %d", result.Status)
	}
	return result, err
}

func run(ts *testscript.TestScript, args []string) (vm.Result, error) {
	return runAs(ts, sessionOf(ts).user, args)
}

func root(ts *testscript.TestScript, args []string) (vm.Result, error) {
	return runAs(ts, "root", args)
}

func cli(ts *testscript.TestScript, args []string) (vm.Result, error) {
	return run(ts, append([]string{"3pm"}, args...))
}

func prints(ts *testscript.TestScript, args []string) (vm.Result, error) {
	usage(ts, len(args) >= 2, "prints REGEXP LINE")
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	result, err := run(ts, args[1:])
	if err == nil && !pattern.MatchString(result.Stdout) {
		err = fmt.Errorf("no match for %#q", args[0])
	}
	return result, err
}

func lastJSON(ts *testscript.TestScript, args []string) (vm.Result, error) {
	usage(ts, len(args) > 0, "json TERM...")
	document := ts.ReadFile("stdout")
	return vm.Result{Stdout: document}, judge(ts, document, args)
}

func row(ts *testscript.TestScript, args []string) (vm.Result, error) {
	usage(ts, len(args) >= 2, "row TARGET TERM...")
	result, err := cli(ts, []string{"show", args[0], "--json"})
	if err == nil {
		err = judge(ts, result.Stdout, args[1:])
	}
	return result, err
}

// judge returns the first term that does not hold for a JSON document. It uses
// the host's jq, which starts far sooner than the guest's.
func judge(ts *testscript.TestScript, document string, terms []string) error {
	for _, term := range terms {
		name, filter, sets := strings.Cut(term, ":=")
		if !sets {
			filter = term
		}
		jq := exec.Command("jq", "--raw-output", "--compact-output", filter)
		jq.Stdin = strings.NewReader(document)
		output, err := jq.CombinedOutput()
		switch value := strings.TrimSpace(string(output)); {
		case err == nil && sets && value != "null" && value != "":
			ts.Setenv(name, value)
		case err != nil || value != "true":
			return fmt.Errorf("%s gives %s", term, value)
		}
	}
	return nil
}
