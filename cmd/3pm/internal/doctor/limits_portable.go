//go:build portable || !linux

package doctor

import (
	"errors"

	"golang.org/x/sys/unix"
)

func pipePages() uint64 { return 0 }

func fileLimitOf(int, *unix.Rlimit) error { return errors.ErrUnsupported }
