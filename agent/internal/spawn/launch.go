package spawn

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"
	"time"

	"threepm/agent/account"
	"threepm/agent/command"
	"threepm/policy"
	"threepm/policy/spec"
)

// A launch is a program and all that it is started with.
type launch struct {
	command.Command
	dir     string
	env     spec.Env
	account *account.Account
	cluster bool
	files   []int // from descriptor 0 on
}

// prepare works out the launch of a plan. The caller closes its files, even
// after an error.
func (s *Spawner) prepare(plan Plan, who *account.Account) (*launch, error) {
	l := &launch{dir: plan.Spec.Cwd, account: who}
	var err error
	if l.env, l.Command, err = resolve(plan, who); err != nil {
		return l, err
	}
	if l.cluster, err = l.Clusters(plan.Spec, plan.Rows); err != nil {
		return l, err
	} else if l.cluster {
		l.env["THREEPM_WORKER"] = "serve"
		if plan.Standby {
			l.env["THREEPM_WORKER"] = "standby"
		}
	}
	if l.env["PM2_HOME"] == "" { // by which apps tell that they are managed
		l.env["PM2_HOME"] = string(s.Home)
	}
	if err := s.addPreload(l); err != nil {
		return l, err
	}
	stdin, err := silentInput()
	if err != nil {
		return l, fmt.Errorf("cannot make the pipe for standard input: %w", err)
	}
	l.files = []int{stdin}
	if who != nil {
		_ = syscall.Fchown(stdin, who.UID(), -1) // it only lets the app open /dev/stdin
	}
	stdout, stderr, err := s.Logs.Ends(plan.Marker.ID)
	if err == nil {
		l.files = append(l.files, stdout, stderr)
	}
	return l, err
}

// addFile passes fd to the program, and returns its number there.
func (l *launch) addFile(fd int) string {
	l.files = append(l.files, fd)
	return strconv.Itoa(len(l.files) - 1)
}

func (l *launch) closeFiles() {
	for _, fd := range l.files {
		syscall.Close(fd)
	}
}

func (l *launch) credential() *syscall.Credential {
	if l.account == nil {
		return nil
	}
	return &l.account.Credential
}

// exec starts the program as the leader of a new session.
func (s *Spawner) exec(l *launch, env []string, exited func(policy.Exit)) (pid int, err error) {
	attr := &syscall.ProcAttr{
		Dir: l.dir,
		Env: env,
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: l.credential()},
	}
	for _, fd := range l.files {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	err = whileBusy(func() (err error) {
		pid, err = s.reaper.start(l.Path, l.Args, attr, exited)
		return err
	})
	return pid, execError(l.Path, err)
}

// whileBusy retries an exec of a file that a deploy has not quite closed.
func whileBusy(exec func() error) error {
	err := exec()
	for wait := 5 * time.Millisecond; errors.Is(err, syscall.ETXTBSY) && wait < 200*time.Millisecond; wait *= 2 {
		time.Sleep(wait)
		err = exec()
	}
	return err
}

func execError(path string, err error) error {
	var remedy string
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EACCES):
		remedy = "; make it executable, or name an interpreter"
	case errors.Is(err, syscall.ENOENT):
		remedy = "; the interpreter or loader that it names is missing"
	case errors.Is(err, syscall.ENOEXEC):
		remedy = "; add a #! line, or name an interpreter"
	}
	return fmt.Errorf("cannot run %s: %w%s", path, err, remedy)
}
