// Package vm owns throwaway Debian guests, with systemd as PID 1 and cgroup v2:
// building their images, running them under QEMU's emulation, and shells in them.
package vm

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

//go:embed recipe.sh
var recipe string

// Tools lists the programs that building and booting a guest needs.
func Tools() []string {
	return []string{"qemu-system-x86_64", "mmdebstrap", "mke2fs", "unshare", "ssh", "ssh-keygen"}
}

// An Image is the folder that holds what a guest boots from. Guests never change it.
type Image string

func (i Image) file(name string) string { return filepath.Join(string(i), name) }

// Build returns the image of a Debian suite from the user's cache folder. The
// first call for a recipe builds it, which needs root and Debian's mirror.
func Build(ctx context.Context, suite string) (Image, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256([]byte(recipe))
	image := filepath.Join(cache, "3pm-guest", fmt.Sprintf("%s-%x", suite, digest[:6]))
	partial := image + ".partial"
	if err := os.MkdirAll(filepath.Dir(image), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(image + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	if _, err := os.Stat(image); err == nil {
		return Image(image), nil
	}

	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o755); err != nil {
		return "", err
	}
	// The namespaces keep the build's mounts off the host, and end all of its processes with the first.
	build := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", recipe, "recipe.sh", suite)
	build.Dir = partial
	if err := <-startTied(build); err != nil {
		return "", fmt.Errorf("building the %s image: %w", suite, err)
	}
	return Image(image), os.Rename(partial, image)
}
