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
	"syscall"

	"github.com/kballard/go-shellquote"

	"threepm/policy/spec"
)

// defaultPath serves an environment that has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var errNoBase = errors.New("must be an absolute path")

// A Command is what to exec.
type Command struct {
	Path string
	Args []string // from argv[0]
	// Node says that Path is node itself, so that its options can follow Args[0].
	Node bool
	// Wrapper says that this is a shell or a package manager, which is likely to
	// leave the real work to a child.
	Wrapper bool
}

// Clusters reports whether the command runs as a cluster worker, in an app of so many rows.
func (c Command) Clusters(s *spec.Spec, rows int) (bool, error) {
	asked := s.ExecMode == spec.ModeCluster
	implied := s.ExecMode == spec.ModeAuto && s.Instances != 0 && c.Node
	switch {
	case !asked && !implied, len(s.Listen) > 0:
		return false, nil
	case c.Node && !c.Wrapper:
		return true, nil
	case rows <= 1, implied && s.IncrementVar != "":
		return false, nil
	}
	return false, fmt.Errorf("cluster mode cannot share a port among %d instances of %s; either start the Node script itself, "+
		"or set listen to pass the socket by LISTEN_FDS (for plain copies, set exec_mode to fork)", rows, filepath.Base(s.Script))
}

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
		return Command{Path: script, Args: slices.Concat([]string{script}, s.Args), Node: isNode(script), Wrapper: isWrapper(script)}, nil
	}
	path, ok := find.program(interpreter[0])
	if !ok {
		return Command{}, fmt.Errorf("interpreter not found: %s, for %s; install it, or name another with interpreter", interpreter[0], script)
	}
	// Runtimes find their own files from argv[0], so it must be the full path.
	args := slices.Concat([]string{path}, interpreter[1:], s.InterpreterArgs, []string{script}, s.Args)
	return Command{Path: path, Args: args, Node: isNode(path), Wrapper: isWrapper(path) || isWrapper(script)}, nil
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
	switch {
	case errors.Is(err, syscall.EISDIR):
		return []string{"node"}, nil
	case errors.Is(err, fs.ErrPermission) && isProgram(script):
		return nil, nil // a binary need not be readable
	case err != nil:
		return nil, fmt.Errorf("script: %w", err)
	}
	if line, ok := bytes.CutPrefix(head, []byte("#!")); ok {
		return shebang(line), nil
	}
	if bytes.IndexByte(head, 0) >= 0 { // ELF and Mach-O headers have one; text has none
		return nil, nil
	}
	return []string{"node"}, nil
}

// shebang reads the rest of a #! line. Left to the kernel, the script would have
// to be executable and free of carriage returns, and 3pm would not know node.
func shebang(rest []byte) []string {
	line, _, _ := strings.Cut(string(rest), "\n")
	words := strings.Fields(line)
	if len(words) > 1 && filepath.Base(words[0]) == "env" {
		if _, split, _ := strings.Cut(line, "-S"); words[1] == "-S" { // env splits this itself, quotes and all
			return []string{words[0], "-S" + strings.TrimRight(split, "\r")}
		}
		if !strings.Contains(words[1], "=") && words[1][0] != '-' {
			return words[1:]
		}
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

func isNode(program string) bool {
	name := strings.TrimRight(filepath.Base(program), "0123456789.-")
	return name == "node" || name == "nodejs"
}

func isWrapper(program string) bool {
	switch stem(program) {
	case "sh", "bash", "dash", "zsh", "env", "npm", "npx", "npm-cli", "yarn", "pnpm", "corepack", "uv", "poetry", "pipenv":
		return true
	}
	return false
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
	case isNodePackage(path):
		return path, nil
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
	if first, plain := plainProgram(s.Script); plain {
		if _, found := f.program(first); !found {
			return Command{}, fmt.Errorf("script not found: %s is no file, and %s no program; check the path and cwd", s.Script, first)
		}
	}
	path, ok := f.program("bash")
	if !ok {
		path = "/bin/sh"
	}
	line := s.Script
	if len(s.Args) > 0 {
		line += " " + shellquote.Join(s.Args...)
	}
	return Command{Path: path, Args: []string{path, "-c", line}, Wrapper: true}, nil
}

// plainProgram returns the program of a command line that is nothing but words.
func plainProgram(line string) (string, bool) {
	first := strings.Fields(line)[0]
	builtins := []string{".", ":", "!", "builtin", "cd", "command", "eval", "exec", "exit", "kill", "read", "source", "time", "wait"}
	return first, !strings.ContainsAny(line, ";&|<>()$`=*?[{\"'~\\#\n") && !slices.Contains(builtins, first)
}

// isNodePackage reports whether path is a folder in which node finds a script to run.
func isNodePackage(path string) bool {
	return isFile(filepath.Join(path, "package.json")) || isFile(filepath.Join(path, "index.js"))
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
