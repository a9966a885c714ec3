package ecosystem

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for JSON on standard input.
const Stdin = "-"

// endings are those of ecosystem files' names. Any other .js file is a script.
func endings() []string {
	return []string{".toml", ".config.js", ".config.cjs", ".config.mjs", ".json", ".yml", ".yaml"}
}

// HasExtension reports whether path is named as an ecosystem file is.
func HasExtension(path string) bool {
	name := strings.ToLower(path)
	return path == Stdin || slices.ContainsFunc(endings(), func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// Find returns the path of the one ecosystem file in dir.
func Find(dir string) (string, error) {
	var names, found []string
	for _, ending := range endings() {
		name := "ecosystem" + ending
		names = append(names, name)
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			found = append(found, name)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("the folder has no ecosystem file (%s); name a script or a file, or write one with: 3pm init", strings.Join(names, ", "))
	case 1:
		return filepath.Join(dir, found[0]), nil
	default:
		return "", fmt.Errorf("the folder has several ecosystem files (%s); name the one that you mean", strings.Join(found, ", "))
	}
}

// isPM2 reports whether a file is in one of pm2's formats. A name that tells
// nothing is taken for TOML.
func isPM2(path string) bool {
	return path == Stdin || slices.Contains([]string{".js", ".cjs", ".mjs", ".json", ".yml", ".yaml"}, extension(path))
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }
