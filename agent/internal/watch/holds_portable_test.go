//go:build portable || !linux

package watch

import (
	"fmt"
	"path/filepath"
	"slices"
)

// holds checks whether fsnotify watches a folder for the hub.
func (r *rig) holds(folder string, want bool) {
	r.Helper()
	r.await(fmt.Sprintf("%s watched: %t", folder, want), func() bool {
		return slices.Contains(r.hub.kernel.watcher.WatchList(), filepath.Join(r.dir, folder)) == want
	})
}
