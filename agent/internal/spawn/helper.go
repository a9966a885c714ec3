package spawn

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"threepm/agent/internal/enclosure"
	"threepm/policy"
	"threepm/procfs"
)

// HelperCommand is the argument that makes the agent's program the helper.
const HelperCommand = "exec"

// An order tells the helper what to do between the fork and the app's first
// instruction. Until it comes, the helper waits.
type order struct {
	Join       string // a cgroup.procs to write itself into
	Credential *syscall.Credential
	Dir, Path  string
	Args, Env  []string
}

// execByHelper starts the program through the helper, inside the enclosure if there is one.
func (s *Spawner) execByHelper(e *enclosure.Enclosure, l *launch, marker procfs.Marker, exited func(policy.Exit)) (int, error) {
	ends, err := Socketpair(syscall.SOCK_STREAM)
	if err != nil {
		return 0, err
	}
	control := os.NewFile(uintptr(ends[0]), "helper")
	defer control.Close()
	// The app's environment comes with the order, lest its GODEBUG act on the helper.
	helper := &launch{dir: "/", files: slices.Clone(l.files)}
	helper.Path, helper.Args = ownProgram(), []string{"3pm-agent", HelperCommand, helper.addFile(ends[1])}
	gone := make(chan struct{})
	pid, err := s.exec(helper, marker.Environ(), func(exit policy.Exit) {
		close(gone)
		exited(exit)
	})
	syscall.Close(ends[1])
	if err != nil {
		return 0, err
	}
	if l.env["LISTEN_FDS"] != "" {
		l.env["LISTEN_PID"] = strconv.Itoa(pid)
	}
	o := order{Credential: l.credential(), Dir: l.dir, Path: l.Path, Args: l.Args, Env: environ(l.env)}
	if e != nil {
		o.Join, err = e.Procs(), e.Admit(pid)
	}
	if err == nil {
		err = give(control, o)
	}
	if err != nil {
		control.Close() // with no order, the helper exits
		<-gone
	}
	return pid, err
}

// give sends the order. The helper answers with an error, or by the exec that
// closes its end.
func give(control *os.File, o order) error {
	if err := json.NewEncoder(control).Encode(o); err != nil {
		return fmt.Errorf("the spawn helper has gone: %w", err)
	}
	answer, err := io.ReadAll(control)
	if len(answer) > 0 {
		return errors.New(string(answer))
	}
	return err
}

// RunHelper is the helper. It becomes the app, or returns having said why it
// cannot. fd is the number of its line to the agent.
func RunHelper(fd string) {
	n, _ := strconv.Atoi(fd) // the agent wrote it
	syscall.CloseOnExec(n)
	control := os.NewFile(uintptr(n), "agent")
	var o order
	err := json.NewDecoder(control).Decode(&o)
	if err == nil {
		err = o.carryOut()
	}
	fmt.Fprint(control, err)
}

func (o *order) carryOut() error {
	if o.Join != "" {
		if err := os.WriteFile(o.Join, []byte("0"), 0); err != nil {
			return fmt.Errorf("cgroup_enforce: cannot join %s: %w", o.Join, errors.Unwrap(err))
		}
	}
	if who := o.Credential; who != nil {
		groups := make([]int, len(who.Groups))
		for i, gid := range who.Groups {
			groups[i] = int(gid)
		}
		if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(int(who.Gid)), syscall.Setuid(int(who.Uid))); err != nil {
			return fmt.Errorf("cannot become uid %d: %w", who.Uid, err)
		}
	}
	if err := os.Chdir(o.Dir); err != nil {
		return err
	}
	return execError(o.Path, whileBusy(func() error { return syscall.Exec(o.Path, o.Args, o.Env) }))
}
