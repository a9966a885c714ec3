//go:build !portable

package doctor

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func pipePages() uint64 {
	text, _ := os.ReadFile("/proc/sys/fs/pipe-user-pages-soft") // a kernel without it has no such limit
	pages, _ := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	return pages
}

func fileLimitOf(pid int, limit *unix.Rlimit) error {
	return unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, limit)
}
