//go:build !portable

package account

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// impersonate runs work on a thread that has the user's rights to files. The
// calls of package unix, unlike those of package syscall, change one thread.
func impersonate(who *syscall.Credential, work func() error) error {
	own, err := unix.Getgroups()
	if err != nil {
		return os.NewSyscallError("getgroups", err)
	}
	groups := make([]int, len(who.Groups))
	for i, gid := range who.Groups {
		groups[i] = int(gid)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Setgroups(groups); err != nil {
		return os.NewSyscallError("setgroups", err)
	}
	defer func() {
		if !setFileIDs(os.Geteuid(), os.Getegid()) || unix.Setgroups(own) != nil {
			panic("account: a thread cannot get its own rights back")
		}
	}()
	if !setFileIDs(int(who.Uid), int(who.Gid)) {
		return errors.New("cannot take on the rights of the app's user")
	}
	return work()
}

// setFileIDs reads the ids back, as the two calls report no failure.
func setFileIDs(uid, gid int) bool {
	_, _ = unix.SetfsgidRetGid(gid)
	_, _ = unix.SetfsuidRetUid(uid)
	gotGID, _ := unix.SetfsgidRetGid(-1)
	gotUID, _ := unix.SetfsuidRetUid(-1)
	return gotUID == uid && gotGID == gid
}

func mayImpersonate() error { return nil }
