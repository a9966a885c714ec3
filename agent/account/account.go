// Package account owns running an app as another user, and keeps a root agent
// from lending that user its rights.
package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"threepm/policy/spec"
)

// An Account is who an app runs as. A nil Account is the agent's own.
type Account struct {
	syscall.Credential
	// Env is what a login would set.
	Env spec.Env
}

// For returns the account that a spec asks for.
func For(s *spec.Spec) (*Account, error) {
	if s.User == "" && s.Group == "" {
		return nil, nil
	}
	a := &Account{Credential: syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}}
	own := a.Credential
	if s.User != "" {
		if err := a.setUser(string(s.User)); err != nil {
			return nil, err
		}
	}
	if s.Group != "" {
		if err := a.setGroup(string(s.Group)); err != nil {
			return nil, err
		}
	}
	switch {
	case own.Uid == 0 && mayImpersonate() == nil:
		return a, nil
	case a.Uid == own.Uid && (s.Group == "" || a.Gid == own.Gid):
		return nil, nil
	case mayImpersonate() != nil:
		return nil, mayImpersonate()
	}
	return nil, errors.New("user and group need an agent that runs as root; use sudo 3pm, or leave them out")
}

func (a *Account) setUser(name string) error {
	id, numeric := parseID(name)
	lookup := user.Lookup
	if numeric {
		lookup = user.LookupId
	}
	found, err := lookup(name)
	if err != nil && numeric { // a container's users often have no entry
		a.Uid, a.Gid, a.Env = id, id, spec.Env{"HOME": "/", "USER": name, "LOGNAME": name}
		return nil
	} else if err != nil {
		return fmt.Errorf("user %q is not in /etc/passwd; create it, or give its number", name)
	}
	a.Uid, _ = parseID(found.Uid)
	a.Gid, _ = parseID(found.Gid)
	a.Env = spec.Env{"HOME": found.HomeDir, "USER": found.Username, "LOGNAME": found.Username}
	groups, err := found.GroupIds()
	if err != nil {
		return fmt.Errorf("user %q: %w", name, err)
	}
	for _, group := range groups {
		if gid, ok := parseID(group); ok {
			a.Groups = append(a.Groups, gid)
		}
	}
	return nil
}

func (a *Account) setGroup(name string) error {
	var numeric bool
	if a.Gid, numeric = parseID(name); numeric {
		return nil
	}
	found, err := user.LookupGroup(name)
	if err != nil {
		return fmt.Errorf("group %q is not in /etc/group; create it, or give its number", name)
	}
	a.Gid, _ = parseID(found.Gid)
	return nil
}

func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil && id != 1<<32-1 // to the kernel that one means "no change"
}

// Nobody returns an account with no rights of its own.
func Nobody() *Account {
	const nobody = 65534
	return &Account{Credential: syscall.Credential{Uid: nobody, Gid: nobody}}
}

// UID returns the user's number.
func (a *Account) UID() int {
	if a == nil {
		return os.Geteuid()
	}
	return int(a.Uid)
}

// Do runs work with the account's rights to files. work must not use other goroutines.
func (a *Account) Do(work func() error) error {
	if a == nil {
		return work()
	}
	return impersonate(&a.Credential, work)
}

// Guard runs work, which uses path, with the account's rights unless only root
// has a say in where that path leads.
func (a *Account) Guard(path string, work func() error) error {
	const maxLinks = 40
	if a == nil || onlyRootSteers("/", strings.Split(path, "/"), maxLinks) {
		return work()
	}
	return a.Do(work)
}

// onlyRootSteers walks from dir, which is root's own, as the kernel would.
func onlyRootSteers(dir string, rest []string, links int) bool {
	for i, name := range rest {
		next := filepath.Join(dir, name)
		parent, err := os.Stat(dir)
		if err != nil || !ownedByRoot(parent) {
			return false
		}
		entry, err := os.Lstat(next)
		// In a sticky folder such as /tmp, others can add entries but not replace root's folders.
		safe := parent.Mode()&0o022 == 0 || parent.Mode()&fs.ModeSticky != 0 && err == nil && entry.IsDir() && ownedByRoot(entry)
		if !safe || err != nil {
			return safe && errors.Is(err, fs.ErrNotExist)
		}
		if entry.Mode()&fs.ModeSymlink != 0 {
			target, err := os.Readlink(next)
			if filepath.IsAbs(target) {
				dir = "/"
			}
			return err == nil && links > 0 && onlyRootSteers(dir, append(strings.Split(target, "/"), rest[i+1:]...), links-1)
		}
		dir = next
	}
	return true
}

func ownedByRoot(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Uid == 0 }
