package watch

import (
	"time"

	"golang.org/x/sys/unix"
)

// stamps returns when a file was last written or touched, and when it last
// changed in any way. They are zero for a file that has gone.
func stamps(path string) (modified, changed time.Time) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return modified, changed
	}
	return time.Unix(stat.Mtim.Unix()), time.Unix(stat.Ctim.Unix())
}
