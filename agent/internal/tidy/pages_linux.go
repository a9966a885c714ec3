//go:build !portable

package tidy

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

type region struct{ start, end uintptr }

// programPages returns the read-only mappings of files that hold no page of this
// process's own, such as a relocation or a debugger's breakpoint.
func programPages() (regions []region) {
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is unmapped
	var current region
	for line := range strings.Lines(string(smaps)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			if current = (region{}); strings.HasPrefix(fields[1], "r-") && fields[4] != "0" {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end) // a half-read one is skipped below
			}
		case len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0" && current.end > current.start:
			regions = append(regions, current)
		}
	}
	return regions
}

// unmap drops the regions from the resident set. The kernel maps much more of a
// program than it runs, and start-up's code is never run again. The pages stay
// in the page cache, from which those that are needed come back at once.
func unmap(regions []region) {
	for _, r := range regions {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED) // it is only advice
	}
}
