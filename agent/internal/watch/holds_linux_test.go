//go:build !portable

package watch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// holds checks whether the kernel watches a folder for the hub.
func (r *rig) holds(folder string, want bool) {
	r.Helper()
	inode, err := exec.CommandContext(r.Context(), "sh", "-c", `printf ' ino:%x ' $(stat -c %i "$0")`, filepath.Join(r.dir, folder)).Output()
	if err != nil {
		r.Fatal(err)
	}
	r.await(fmt.Sprintf("%s watched: %t", folder, want), func() bool {
		watches, _ := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", r.hub.kernel.fd))
		return strings.Contains(string(watches), string(inode)) == want
	})
}
