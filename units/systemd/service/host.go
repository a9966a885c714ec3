package service

import (
	"os"
	"path/filepath"
	"strconv"
)

// Lingers reports whether a user's systemd runs from boot to shutdown, and not
// only while they are logged in.
func Lingers(username string) bool {
	return username != "" && exists(filepath.Join("/var/lib/systemd/linger", username))
}

// RuntimeDir is where a user's systemd listens. XDG_RUNTIME_DIR is no guide to
// it: cron leaves that unset, and su leaves it at another user's.
func RuntimeDir(uid int) string { return "/run/user/" + strconv.Itoa(uid) }

// UserUnitDir is the folder of the units of the user whose home folder is given.
func UserUnitDir(userHome string) string { return filepath.Join(userHome, ".config/systemd/user") }

// EnabledByUser reports whether that user has enabled the installed service.
func EnabledByUser(userHome string) bool {
	return exists(filepath.Join(UserUnitDir(userHome), "default.target.wants", Name))
}

// active reports whether a service of the system runs. It reads the
// link that systemd keeps for journald, which costs no call on the bus.
func active(name string) bool { return exists("/run/systemd/units/invocation:" + name) }

// SystemAgentActive reports whether a service runs the agent of the system's
// home, be it the installed one or a transient one.
func SystemAgentActive(home string) bool {
	return active(Name) || active(TransientName(home))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
