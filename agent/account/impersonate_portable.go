//go:build portable || !linux

package account

import (
	"errors"
	"syscall"
)

// Without rights for one thread, a root agent would open an app's files as root.
var errOnlyLinux = errors.New("user and group are only supported on Linux; leave them out, and run 3pm as that user")

func mayImpersonate() error { return errOnlyLinux }

func impersonate(*syscall.Credential, func() error) error { return errOnlyLinux }
