// Package command owns the way from a spec to the program that runs: which
// file, under which interpreter, with which arguments and environment.
package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"threepm/policy/spec"
)

// defaultPath serves an environment that has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var errNoBase = errors.New("must be an absolute path")

// A Command is what to exec.
type Command struct {
	Path    string
	Args    []string // from argv[0]
	Runtime Runtime
}

// A Runtime is a language runtime that 3pm treats specially.
type Runtime int

// The runtimes.
const (
	Other  Runtime = iota
	Node           // Path is node itself, so its options can follow Args[0]
	Python         // its output needs unbuffering
)

// Resolve finds the command for a completed spec as the file system stands
// now, searching the PATH of env. The error names what is missing.
func Resolve(s *spec.Spec, env spec.Env) (Command, error) {
	if info, err := os.Stat(s.Cwd); errors.Is(err, fs.ErrPermission) {
		return Command{}, fmt.Errorf("cwd: %w", err)
	} else if err != nil || !info.IsDir() {
		return Command{}, fmt.Errorf("folder not found: %s; create it, or change cwd", s.Cwd)
	}
	find := finder{cwd: s.Cwd, path: cmp.Or(env["PATH"], defaultPath)}
	if isCommandLine(s.Script) {
		return find.shell(s)
	}
	script, err := find.script(s.Script)
	if err != nil {
		return Command{}, err
	}
	interpreter, err := chooseInterpreter(s, script)
	if err != nil {
		return Command{}, err
	}
	if len(interpreter) == 0 {
		return Command{Path: script, Args: slices.Concat([]string{script}, s.Args)}, nil
	}
	path, ok := find.program(interpreter[0])
	if !ok {
		return Command{}, fmt.Errorf("interpreter not found: %s, for %s; install it, or name another with interpreter", interpreter[0], script)
	}
	// Runtimes find their own files from argv[0], so it must be the full path.
	args := slices.Concat([]string{path}, interpreter[1:], s.InterpreterArgs, []string{script}, s.Args)
	return Command{Path: path, Args: args, Runtime: runtimeOf(path)}, nil
}

// chooseInterpreter returns the interpreter and its own arguments, or nothing
// for a script that runs directly.
func chooseInterpreter(s *spec.Spec, script string) ([]string, error) {
	if s.Interpreter == "none" {
		return nil, nil
	}
	if name := cmp.Or(s.Interpreter, interpreterFor(script)); name != "" {
		return []string{name}, nil
	}
	head, err := readHead(script)
	if errors.Is(err, fs.ErrPermission) && isProgram(script) {
		return nil, nil // a binary need not be readable
	} else if err != nil {
		return nil, fmt.Errorf("script: %w", err)
	}
	if line, ok := bytes.CutPrefix(head, []byte("#!")); ok {
		return shebang(line, isProgram(script)), nil
	}
	if bytes.IndexByte(head, 0) >= 0 { // ELF and Mach-O headers have one; text has none
		return nil, nil
	}
	return []string{"node"}, nil
}

// shebang reads the rest of a #! line. The kernel can do that for a program,
// unless 3pm must know the runtime or the line ends in a carriage return.
func shebang(rest []byte, executable bool) []string {
	line, _, _ := strings.Cut(string(rest), "\n")
	words := strings.Fields(line)
	if len(words) > 1 && filepath.Base(words[0]) == "env" && !strings.ContainsAny(words[1], "=") && words[1][0] != '-' {
		words = words[1:]
	}
	if len(words) > 0 && executable && runtimeOf(words[0]) == Other && !strings.HasSuffix(line, "\r") {
		return nil
	}
	return words
}

func interpreterFor(script string) string {
	switch filepath.Ext(script) {
	case ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts":
		return "node"
	case ".py":
		return "python3"
	case ".sh":
		return "bash"
	case ".rb":
		return "ruby"
	case ".php":
		return "php"
	case ".pl":
		return "perl"
	}
	return ""
}

func runtimeOf(program string) Runtime {
	switch strings.TrimRight(filepath.Base(program), "0123456789.-") {
	case "node", "nodejs":
		return Node
	case "python", "pypy":
		return Python
	}
	return Other
}

func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const kernelShebangLimit = 256
	return io.ReadAll(io.LimitReader(file, kernelShebangLimit))
}

// A finder looks for files as the app's own shell would.
type finder struct{ cwd, path string }

func (f finder) script(name string) (string, error) {
	path := absolute(name, f.cwd, "")
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		return path, nil
	}
	if program, ok := f.program(name); ok {
		return program, nil
	}
	switch {
	case err == nil:
		return "", fmt.Errorf("script %s is not a file; name the file to run", path)
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("script: %w", err)
	}
	return "", fmt.Errorf("script not found: %s; check the path and cwd", path)
}

func (f finder) program(name string) (string, bool) {
	dirs := filepath.SplitList(f.path)
	if strings.Contains(name, "/") {
		dirs = []string{f.cwd}
	}
	for _, dir := range dirs {
		if path := absolute(name, absolute(dir, f.cwd, ""), ""); isProgram(path) {
			return path, true
		}
	}
	return "", false
}

// shell runs a command line. bash, unlike dash, replaces itself with a simple
// command, which then is the leader and gets its own exit status.
func (f finder) shell(s *spec.Spec) (Command, error) {
	path, ok := f.program("bash")
	if !ok {
		path = "/bin/sh"
	}
	line := s.Script
	if len(s.Args) > 0 {
		line += " " + shellquote.Join(s.Args...)
	}
	command := Command{Path: path, Args: []string{path, "-c", line}}
	if slices.ContainsFunc(strings.Fields(s.Script), func(word string) bool { return runtimeOf(word) == Python }) {
		command.Runtime = Python
	}
	return command, nil
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
