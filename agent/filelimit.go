package agent

import (
	"os"
	"syscall"
)

// appFiles is the usual soft limit on open files. Above it select(2) breaks,
// and a program that closes every possible descriptor crawls.
const appFiles = 1024

// LowerFileLimit starts this program over if systemd gave it a soft limit on
// open files as high as the hard one, as it must to pass on many descriptors.
// Go raises the soft limit for itself, to one below the hard, and gives each
// child the one that it started with: only an exec changes what apps get.
func LowerFileLimit() {
	var limit syscall.Rlimit
	if os.Getenv("NOTIFY_SOCKET") == "" || syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil ||
		limit.Cur != limit.Max || limit.Cur <= appFiles {
		return
	}
	program, err := os.Executable()
	if err == nil && syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: appFiles, Max: limit.Max}) == nil {
		_ = syscall.Exec(program, os.Args, os.Environ()) // apps do better with a high limit than with no agent
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
	}
}
