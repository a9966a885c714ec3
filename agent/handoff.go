package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/store"
	"threepm/procfs"
)

const (
	handoffVersion = 1
	// handoffVariable names the hand-off file to the next image of this process.
	handoffVariable = "THREEPM_HANDOFF"
	// CheckCommand is the argument that has a new program say whether it can take over.
	CheckCommand = "check-handoff"
	checkPassed  = "can take over:"
)

// A handoff is what an agent tells the program that replaces it in place. The
// rows travel as they do across a crash: in the saved list and the ledger.
type handoff struct {
	Lineage string   `json:"lineage"`
	Program string   `json:"program"`
	Lock    int      `json:"lock"`
	Kept    keep.Set `json:"kept"`
	// Callers are the connections that asked for the update and await the answer.
	Callers []int `json:"callers"`
}

func (h *handoff) descriptors() []int {
	fds := append([]int{h.Lock}, h.Callers...)
	for _, fd := range h.Kept {
		fds = append(fds, fd)
	}
	return fds
}

// exec replaces this process's program. It returns only if that fails.
func (h *handoff) exec(dir home.Dir, keeper *keep.Keeper) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	path := filepath.Join(dir.Run(), "handoff.json")
	defer os.Remove(path)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	fds := h.descriptors()
	if link, ok := keeper.Link(); ok {
		fds = append(fds, link)
	}
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	syscall.ForkLock.RLock() // no child may get them while they are inheritable
	defer syscall.ForkLock.RUnlock()
	for _, fd := range fds {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0) // they are all open
		defer syscall.CloseOnExec(fd)
	}
	err = syscall.Exec(h.Program, []string{h.Program}, append(os.Environ(), handoffVariable+"="+path))
	// Exec lowered the limit on open files for the program that did not come.
	return errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files))
}

// takeHandoff returns what this process's last image left, or nil if there was none.
func takeHandoff() (*handoff, error) {
	path := os.Getenv(handoffVariable)
	if path == "" {
		return nil, nil
	}
	os.Unsetenv(handoffVariable)
	defer os.Remove(path)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var h handoff
	if err := json.Unmarshal(text, &h); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, fd := range h.descriptors() {
		syscall.CloseOnExec(fd)
	}
	return &h, nil
}

// Check reads all that a running agent would hand to this program, whose
// hand-off has the given format, and says that it can. It changes nothing.
func Check(format string) (string, error) {
	if version, err := strconv.Atoi(format); err != nil || version > handoffVersion {
		return "", fmt.Errorf("version %s cannot read a hand-off of format %s", api.Version, format)
	}
	if _, err := samplePeriod(); err != nil {
		return "", err
	}
	dir, err := home.Find()
	if err != nil {
		return "", err
	}
	if err := dir.Prepare(); err != nil {
		return "", err
	}
	dump, err := os.ReadFile(dir.Dump())
	if err == nil {
		var faults []error
		_, faults, err = store.Parse(dump)
		err = errors.Join(append(faults, err)...)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", dir.Dump(), err)
	}
	bootID, err := procfs.BootID()
	if err != nil {
		return "", err
	}
	book, err := os.Open(dir.Ledger())
	if err != nil {
		return "", err
	}
	defer book.Close()
	_, err = ledger.Read(book, bootID)
	return checkPassed + " " + api.Version, err
}
