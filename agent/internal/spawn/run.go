package spawn

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"threepm/agent/internal/keep"
	"threepm/policy"
)

// maxOutput is how much of a short-lived program's output is kept.
const maxOutput = 4096

// Run runs a program of the agent's own to its end, and returns its output.
// It stands in for os/exec, whose wait the reaper would rob.
func (s *Spawner) Run(timeout time.Duration, path string, args ...string) (string, error) {
	l := &launch{dir: "/"}
	l.Path, l.Args = path, append([]string{path}, args...)
	return s.run(context.Background(), l, os.Environ(), timeout)
}

func (s *Spawner) run(ctx context.Context, l *launch, env []string, timeout time.Duration) (string, error) {
	ends, err := Socketpair(syscall.SOCK_STREAM)
	if err != nil {
		return "", err
	}
	output, err := keep.Open(ends[0], "output")
	syscall.Close(ends[0])
	exits := make(chan policy.Exit, 1)
	var pid int
	if err == nil {
		defer output.Close()
		l.files = []int{int(s.devNull.Fd()), ends[1], ends[1]} // they stay this function's
		pid, err = s.exec(l, env, func(exit policy.Exit) { exits <- exit })
	}
	syscall.Close(ends[1])
	if err != nil {
		return "", err
	}
	said := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(output, maxOutput)) // the exit status is the verdict
		_, _ = io.Copy(io.Discard, output)
		said <- bytes.TrimSpace(text)
	}()
	select {
	case exit := <-exits:
		if exit != (policy.Exit{}) {
			err = fmt.Errorf("exited with %s", exit)
		}
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(timeout):
		err = fmt.Errorf("did not finish within %s", timeout)
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL)                            // whatever is left of it
	_ = output.SetReadDeadline(time.Now().Add(100 * time.Millisecond)) // in case something left its group
	return string(<-said), err
}
