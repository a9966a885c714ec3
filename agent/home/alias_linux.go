//go:build !portable

package home

import (
	"fmt"
	"os"
)

// alias returns a short path to the home, which holds until release.
func (d Dir) alias() (short Dir, release func() error, err error) {
	dir, err := os.Open(string(d))
	if err != nil {
		return "", nil, err
	}
	return Dir(fmt.Sprintf("/proc/self/fd/%d", dir.Fd())), dir.Close, nil
}
