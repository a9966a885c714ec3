package tail

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"threepm/agent/account"
	"threepm/agent/api"
	"threepm/policy/spec"
)

// A Source is the path of a log.
type Source struct {
	Path string
	// owner is the app's user, if that user may have a say in where the path leads.
	owner *account.Account
}

// Of returns the source for one of a row's files. Root reads a path that the
// app's user controls with that user's rights, as the agent writes it.
func Of(row *api.Row, path string) Source {
	settings := spec.Spec(row.Spec.Fields)
	inChosenFolder := slices.ContainsFunc(settings.Files(), func(chosen *string) bool {
		return filepath.Dir(*chosen) == filepath.Dir(path)
	})
	if os.Geteuid() != 0 || !inChosenFolder {
		return Source{Path: path}
	}
	owner, err := account.For(&settings)
	if err != nil { // the user has been removed, but its links remain
		owner = account.Nobody()
	}
	return Source{path, owner}
}

// open returns no file for a path that is missing, or is a device or a pipe:
// reading one of those would take output away from its real reader.
func (s Source) open(path string) (*os.File, fs.FileInfo, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, nil
	}
	var file *os.File
	err := s.owner.Guard(path, func() (err error) {
		file, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}
