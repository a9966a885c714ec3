package cgroup

import (
	"os"
	"syscall"
)

// files is what this package asks of cgroupfs. Tests cannot use an ordinary
// directory: mkdir there makes no files, and rmdir fails while there are any.
type files interface {
	read(path string) (string, error)
	write(path, value string) error
	mkdir(path string) error
	rmdir(path string) error
	// subdirs names the directories in path. A symlink is never one.
	subdirs(path string) ([]string, error)
}

// kernel is the real cgroupfs.
type kernel struct{}

func (kernel) read(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(data), err
}

func (kernel) write(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}

func (kernel) mkdir(path string) error { return os.Mkdir(path, 0o755) }

func (kernel) rmdir(path string) error { return syscall.Rmdir(path) }

func (kernel) subdirs(path string) ([]string, error) {
	// The sampler asks every second, and nearly every leaf has none. A link
	// count of two says so without listing some sixty files.
	var stat syscall.Stat_t
	if syscall.Lstat(path, &stat) == nil && stat.Nlink == 2 {
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
