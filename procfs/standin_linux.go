//go:build portable

package procfs

import (
	"fmt"
	"os"
)

// describe stands in for macOS's sysctl, and tells no more than that does.
func describe(pid int) (Stat, error) {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return Stat{}, err
	}
	stat, _, err := parseStat(pid, line)
	return Stat{Identity: stat.Identity, PPID: stat.PPID, Group: stat.Group, Zombie: stat.Zombie}, err
}

func readEnviron(pid int) ([]byte, error) { return os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) }
