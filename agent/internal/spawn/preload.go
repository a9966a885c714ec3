package spawn

import (
	"bytes"
	_ "embed"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"threepm/agent/internal/store"
)

//go:embed preload.cjs
var preloadSource []byte

// preload is the script that node loads before each app.
type preload struct{ mu sync.Mutex }

// addPreload has node load the script, whether it is the leader or a wrapper's child.
func (s *Spawner) addPreload(l *launch) error {
	if !l.Node && !l.Wrapper {
		return nil
	}
	path := filepath.Join(s.Home.Run(), "preload.cjs")
	if os.Geteuid() == 0 && (l.Wrapper || l.account != nil) && os.MkdirAll(sharedDir, 0o755) == nil && os.Chmod(sharedDir, 0o755) == nil {
		// Agents of several versions may share the folder.
		path = fmt.Sprintf("%s/preload-%08x.cjs", sharedDir, crc32.ChecksumIEEE(preloadSource))
	}
	path, err := s.preload.install(path)
	switch {
	case err != nil && l.Node:
		return fmt.Errorf("cannot write the Node preload: %w", err)
	case err != nil:
		return nil //nolint:nilerr // most wrappers never run node
	case l.Node:
		l.Args = slices.Insert(l.Args, 1, "--require", path)
	}
	if option := `--require "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`; l.Wrapper && !strings.Contains(l.env["NODE_OPTIONS"], option) {
		l.env["NODE_OPTIONS"] = strings.TrimSpace(l.env["NODE_OPTIONS"] + " " + option)
	}
	return nil
}

// install makes sure that path holds this version's script, and returns the
// real path, by which the script knows itself in node's arguments.
func (p *preload) install(path string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if found, _ := os.ReadFile(path); !bytes.Equal(found, preloadSource) {
		if err := store.Replace(path, preloadSource, 0o644); err != nil {
			return "", err
		}
	}
	return filepath.EvalSymlinks(path)
}
