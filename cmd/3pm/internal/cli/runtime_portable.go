//go:build portable || !linux

package cli

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// inheritableFile returns a file that outlasts an exec. It has no name, as a
// request holds the environment's secrets.
func inheritableFile() (*os.File, error) {
	file, err := os.CreateTemp("", "3pm-request")
	if err != nil {
		return nil, err
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETFD, 0)
	return file, errors.Join(err, os.Remove(file.Name()))
}
