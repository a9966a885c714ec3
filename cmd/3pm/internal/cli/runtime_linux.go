//go:build !portable

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// inheritableFile returns a file that outlasts an exec. It is in memory, as a
// request holds the environment's secrets and a container may have no /tmp.
func inheritableFile() (*os.File, error) {
	const name = "3pm-request"
	fd, err := unix.MemfdCreate(name, 0)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}
