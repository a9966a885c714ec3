package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/kballard/go-shellquote"

	"threepm/integration/internal/harness"
)

// bootPatience bounds a boot, and a shutdown before it. On an overloaded host a
// boot takes minutes.
const bootPatience = 10 * time.Minute

// A Guest is a running machine. It reaches no network, and its sshd is forwarded
// to a loopback port. What it writes to its disk ends with it.
type Guest struct {
	image   Image
	port    int
	console string
	kill    context.CancelFunc
	exited  <-chan error
	bootID  string
}

// Boot starts a guest and waits until it is up. Its console is logged in dir.
func Boot(image Image, dir string) (*Guest, error) {
	port, err := harness.FreePort()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	g := &Guest{image: image, port: port, console: filepath.Join(dir, "console.log"), kill: kill}
	g.exited = startTied(exec.CommandContext(ctx, "qemu-system-x86_64",
		// With a second CPU, QEMU can run stale code while the kernel patches itself, which panics it.
		"-accel", "tcg", "-smp", "1", "-m", "1536M", "-nodefaults", "-display", "none",
		"-kernel", image.file("kernel"), "-initrd", image.file("initrd"),
		// With addresses that repeat, QEMU translates a program once instead of at every exec.
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=1 mitigations=off norandmaps init_on_alloc=0",
		"-drive", "format=raw,if=virtio,snapshot=on,file="+image.file("disk"),
		"-device", "virtio-rng-pci",
		"-nic", fmt.Sprintf("user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:%d-:22", port),
		"-serial", "file:"+g.console,
	))
	if err := g.awaitBoot(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Close pulls the guest's plug.
func (g *Guest) Close() {
	g.kill()
	<-g.exited
}

// Console returns what the guest has written to its console, where a kernel panic shows.
func (g *Guest) Console() string {
	text, err := os.ReadFile(g.console)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Reboot shuts the guest down in good order and waits until it is up again.
func (g *Guest) Reboot() error {
	ctx, cancel := context.WithTimeout(context.Background(), bootPatience)
	defer cancel()
	_ = g.ssh(ctx, "root", "systemctl reboot").Run() // the shutdown may cut the connection
	return g.awaitBoot()
}

// awaitBoot waits for the end of a boot other than the last one seen.
func (g *Guest) awaitBoot() error {
	ctx, cancel := context.WithTimeout(context.Background(), bootPatience)
	defer cancel()
	for {
		id, err := g.ssh(ctx, "root", "systemctl is-system-running --quiet --wait; cat /proc/sys/kernel/random/boot_id").Output()
		if err == nil && string(id) != g.bootID {
			g.bootID = string(id)
			return nil
		}
		select {
		case err := <-g.exited:
			return errors.Join(errors.New("the guest ended as it booted"), err)
		case <-ctx.Done():
			return fmt.Errorf("the guest did not boot; its console says:\n%s", g.Console())
		case <-time.After(time.Second):
		}
	}
}

// Put writes a file in the guest, as root.
func (g *Guest) Put(ctx context.Context, path string, content io.Reader) error {
	put := g.ssh(ctx, "root", "cat >"+shellquote.Join(path))
	put.Stdin = content
	if output, err := put.CombinedOutput(); err != nil {
		return fmt.Errorf("writing %s in the guest: %w\n%s", path, err, output)
	}
	return nil
}

// ssh returns a login that runs line. It ends with the guest, which holds its connection.
func (g *Guest) ssh(ctx context.Context, user, line string) *exec.Cmd {
	return exec.CommandContext(ctx, "ssh", "-F", "none", "-i", g.image.file("key"), "-p", strconv.Itoa(g.port),
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "LogLevel=ERROR", "-o", "ConnectTimeout=20",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
		"-o", "KexAlgorithms=curve25519-sha256", // the default takes seconds to emulate
		user+"@127.0.0.1", line)
}
