package command

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// Complete fills in what a user leaves implied, and validates the result: it
// makes paths absolute, without following symlinks, and derives a missing
// name. A leading ~ is the shell's HOME. Completing twice changes nothing. The
// error is a [*spec.KeyError].
func Complete(app api.App, shell spec.Env) (api.App, error) {
	s := &app.Spec
	base := cmp.Or(app.Origin.Base, s.Cwd)
	if !filepath.IsAbs(base) {
		return app, &spec.KeyError{Key: "cwd", Err: errNoBase}
	}
	userHome := shell["HOME"]
	s.Cwd = absolute(s.Cwd, base, userHome)
	for _, path := range s.Files() {
		if *path == "NULL" { // pm2's word for no file
			*path = os.DevNull
		} else if *path != "" {
			*path = absolute(*path, base, userHome)
		}
	}
	if strings.Contains(s.Interpreter, "/") {
		s.Interpreter = locate(s.Interpreter, s.Cwd, base, userHome)
	}
	s.Script = locate(s.Script, s.Cwd, base, userHome)
	if s.Name == "" {
		s.Name, app.Origin.NameDerived = deriveName(s.Script), true
	}
	return app, s.Validate()
}

func absolute(path, base, userHome string) string {
	if userHome != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(userHome, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// locate returns the absolute path of a script in cwd, or else in base. What
// is in neither may be a command line or a program on PATH, and stays as it is.
func locate(script, cwd, base, userHome string) string {
	for _, dir := range []string{cwd, base} {
		if path := absolute(script, dir, userHome); isFile(path) {
			return path
		}
	}
	if script == "." || script == ".." || strings.Contains(script, "/") && !hasSpace(script) {
		return absolute(script, cwd, userHome)
	}
	return script
}

// deriveName names an app after its script. A command line is named after the
// script in it, or is its own name when short and plain.
func deriveName(script string) string {
	if !isCommandLine(script) {
		return stem(script)
	}
	words := strings.Fields(script)
	for _, word := range words {
		if word = strings.Trim(word, `"';`); interpreterFor(word) != "" {
			return stem(word)
		}
	}
	const shortLine = 40
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" -_.:", r)
	}
	if len(words) == 0 || len(script) <= shortLine && !strings.ContainsFunc(script, odd) {
		return script
	}
	return stem(words[0])
}

func stem(path string) string {
	name := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func hasSpace(script string) bool { return strings.ContainsFunc(script, unicode.IsSpace) }

// isCommandLine judges a completed script, which is absolute if it is a file.
func isCommandLine(script string) bool {
	return hasSpace(strings.TrimSpace(script)) && (!filepath.IsAbs(script) || !isFile(script))
}
