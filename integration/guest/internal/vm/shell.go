package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

// Patience bounds a command in a guest, or a wait for it. Only a failure waits it out.
const Patience = 90 * time.Second

// endMark follows a command's output on both streams. It is ASCII's record separator.
const endMark = '\x1e'

// A Shell is one login session. It lasts, because logging in for every command is slow.
type Shell struct {
	ssh            *exec.Cmd
	hangUp         context.CancelFunc
	stdin          io.Writer
	stdout, stderr *bufio.Reader
}

// A Result is what a command did.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Login opens a session for user.
func (g *Guest) Login(user string) (*Shell, error) {
	ctx, hangUp := context.WithCancel(context.Background())
	ssh := g.ssh(ctx, user, "exec bash -o pipefail")
	stdin, inErr := ssh.StdinPipe()
	stdout, outErr := ssh.StdoutPipe()
	stderr, errErr := ssh.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr, ssh.Start()); err != nil {
		hangUp()
		return nil, err
	}
	return &Shell{ssh, hangUp, stdin, bufio.NewReader(stdout), bufio.NewReader(stderr)}, nil
}

// Run runs a line of bash, whose changes to the shell stay. An error means that
// the session is lost; a line that fails has a Status.
func (s *Shell) Run(line string) (Result, error) {
	defer time.AfterFunc(Patience, s.hangUp).Stop()
	_, sendErr := fmt.Fprintf(s.stdin, "eval %s </dev/null; printf '%c%%d\\n' $?; printf %[2]c >&2\n", shellquote.Join(line), endMark)
	stdout, outErr := s.stdout.ReadString(endMark)
	stderr, errErr := s.stderr.ReadString(endMark)
	result := Result{Stdout: strings.TrimSuffix(stdout, string(endMark)), Stderr: strings.TrimSuffix(stderr, string(endMark))}
	_, statusErr := fmt.Fscanln(s.stdout, &result.Status)
	if errors.Join(sendErr, outErr, errErr, statusErr) != nil {
		return result, fmt.Errorf("the session ended, or gave no answer for %s, at: %s\n%s%s", Patience, line, stdout, stderr)
	}
	return result, nil
}

// Logout ends the session.
func (s *Shell) Logout() {
	s.hangUp()
	_ = s.ssh.Wait() // it was killed
}
