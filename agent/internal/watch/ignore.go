package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignores judges one entry beneath a root. The root itself is never ignored, so
// naming a dot file in watch works.
func (t *tree) ignores(r *root, path string, folder bool) bool {
	absolute := filepath.Join(r.path, path)
	return isClutter(filepath.Base(path)) || t.Ignores.Match(absolute, t.fromCwd(absolute), folder) ||
		!folder && (!r.wants(path) || t.hub.isOutput(absolute))
}

// wants reports whether the root's glob takes in a file, or a folder above it.
func (r *root) wants(path string) bool {
	return r.glob == "" || doublestar.MatchUnvalidated(r.glob, path) || doublestar.MatchUnvalidated(r.glob+"/**", path)
}

// isClutter reports whether a name is one that tools and editors leave about.
func isClutter(name string) bool {
	const vimProbe = "4913"
	switch filepath.Ext(name) {
	case ".swp", ".swo", ".swx", ".kate-swp", ".crswap":
		return true
	}
	return name[0] == '.' || name == "node_modules" || name == "__pycache__" || name == vimProbe ||
		strings.HasSuffix(name, "~") || name[0] == '#' && strings.HasSuffix(name, "#") ||
		strings.HasSuffix(name, "___jb_tmp___") || strings.HasSuffix(name, "___jb_old___")
}

// outputs has the folders of the files that 3pm writes, by the files' family.
type outputs map[string][]string

func newOutputs(paths []string) outputs {
	o := outputs{}
	for _, path := range paths {
		name := family(filepath.Base(path))
		o[name] = append(o[name], filepath.Dir(path))
	}
	return o
}

// family strips what rows and rotations add to a name: out-3.log.1.gz is of out.log.
func family(name string) string {
	name = unnumbered(strings.TrimSuffix(strings.TrimSuffix(name, ".gz.new"), ".gz"))
	extension := filepath.Ext(name)
	return unnumbered(strings.TrimSuffix(name, extension)) + extension
}

func unnumbered(name string) string {
	for {
		bare := strings.TrimRight(name, "0123456789")
		if bare == name || !strings.HasSuffix(bare, ".") && !strings.HasSuffix(bare, "-") {
			return name
		}
		name = bare[:len(bare)-1]
	}
}

func (h *Hub) isOutput(path string) bool {
	known := h.outputs.Load()
	if known == nil {
		return false
	}
	here, folders := filepath.Dir(path), (*known)[family(filepath.Base(path))]
	return slices.Contains(folders, here) || slices.ContainsFunc(folders, func(folder string) bool { return sameFile(folder, here) })
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
