package jlist

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"threepm/agent/command"
)

// packageVersion returns the version in the package.json nearest above a script.
// root is the file system's.
func packageVersion(root fs.FS, script string) string {
	const unknown = "N/A"
	if !filepath.IsAbs(script) { // it was not found
		return unknown
	}
	for dir := script; dir != "/"; {
		dir = filepath.Dir(dir)
		path := filepath.Join(".", dir, "package.json")
		// To open a named pipe would be to wait for its writer.
		if info, err := fs.Stat(root, path); err == nil && info.Mode().IsRegular() {
			return cmp.Or(versionIn(root, path), unknown)
		}
	}
	return unknown
}

// versionIn returns the version in a package.json, or "" if it cannot be read.
func versionIn(root fs.FS, path string) string {
	file, err := root.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var manifest struct{ Version string }
	if text, err := command.ReadText(file); err != nil || json.Unmarshal(text, &manifest) != nil {
		return ""
	}
	return manifest.Version
}

// nodeVersions returns a function that gives the version of Node that a process
// runs. It knows the caller's own node alone: root must not run a program that an
// app chose.
func nodeVersions(ctx context.Context) func(pid int) string {
	path, _ := exec.LookPath("node")
	node, err := os.Stat(path)
	if err != nil {
		return func(int) string { return "" }
	}
	version := sync.OnceValue(func() string {
		out, _ := exec.CommandContext(ctx, path, "--version").Output() // no answer, no version
		return strings.TrimPrefix(strings.TrimSpace(string(out)), "v")
	})
	return func(pid int) string {
		if program, err := os.Stat(programOf(pid)); err != nil || !os.SameFile(program, node) {
			return ""
		}
		return version()
	}
}
