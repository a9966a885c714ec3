package vm

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
)

// startTied runs a command that cannot outlive this process, however that ends.
// The channel gives its result, and is then closed.
func startTied(cmd *exec.Cmd) <-chan error {
	result := make(chan error, 1)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	go func() {
		defer close(result)
		// The signal comes when the thread that forked ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if output, err := cmd.CombinedOutput(); err != nil {
			result <- fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, output)
		}
	}()
	return result
}
