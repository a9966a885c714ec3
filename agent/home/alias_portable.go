//go:build portable || !linux

package home

import (
	"errors"
	"os"
	"path/filepath"
)

// alias returns a short path to the home, which holds until release.
func (d Dir) alias() (short Dir, release func() error, err error) {
	dir, err := os.MkdirTemp("/tmp", "3pm-") // TMPDIR may be long too
	if err != nil {
		return "", nil, err
	}
	link := filepath.Join(dir, "home")
	if err := os.Symlink(string(d), link); err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return Dir(link), func() error { return errors.Join(os.Remove(link), os.Remove(dir)) }, nil
}
