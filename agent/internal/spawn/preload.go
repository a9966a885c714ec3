package spawn

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"threepm/agent/internal/store"
)

//go:embed preload.cjs
var preloadSource []byte

// preload is the script that node loads before each app.
type preload struct{ mu sync.Mutex }

// install makes sure that dir holds this version's script, and returns its path.
func (p *preload) install(dir string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	path := filepath.Join(dir, "preload.cjs")
	if found, _ := os.ReadFile(path); !bytes.Equal(found, preloadSource) {
		if err := store.Replace(path, preloadSource, 0o644); err != nil {
			return "", fmt.Errorf("cannot write the Node preload: %w", err)
		}
	}
	// The script knows itself in node's arguments by its real path.
	return filepath.EvalSymlinks(path)
}
