package cgroup

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
)

// fake is a cgroupfs in memory, with the kernel's rules for what exists.
type fake struct {
	dirs   map[string]map[string]string // path, file, content
	refuse map[string]error             // writes and mkdirs that fail, by base name
	log    []string                     // the writes and rmdirs that worked
}

func newFake() (*fake, Hierarchy) {
	f := &fake{
		dirs:   map[string]map[string]string{Mount: {"cgroup.controllers": "cpu memory", subtreeControl: ""}},
		refuse: map[string]error{},
	}
	return f, Hierarchy{Group{f, Base}}
}

func (f *fake) populated(dir string) bool {
	for other, files := range f.dirs {
		if strings.HasPrefix(other+"/", dir+"/") && files["cgroup.procs"] != "" {
			return true
		}
	}
	return false
}

func (f *fake) read(name string) (string, error) {
	dir, file := path.Dir(name), path.Base(name)
	text, ok := f.dirs[dir][file]
	switch {
	case !ok:
		return "", syscall.ENOENT
	case file == "cgroup.events" && f.populated(dir):
		return "populated 1\nfrozen " + f.dirs[dir]["cgroup.freeze"] + "\n", nil
	}
	return text, nil
}

func (f *fake) write(name, value string) error {
	dir, file := path.Dir(name), path.Base(name)
	if _, ok := f.dirs[dir][file]; !ok {
		return syscall.ENOENT
	}
	if err := f.refuse[file]; err != nil {
		return &fs.PathError{Op: "write", Path: name, Err: err}
	}
	switch file {
	case subtreeControl:
		available := f.dirs[path.Dir(dir)][subtreeControl] + f.dirs[dir]["cgroup.controllers"]
		if !strings.Contains(available, value[1:]) {
			return syscall.ENOENT
		}
		if f.dirs[dir]["cgroup.type"] != "" && f.dirs[dir]["cgroup.procs"] != "" {
			return syscall.EBUSY
		}
		f.dirs[dir][file] += value[1:] + " "
	case "cgroup.procs":
		for _, files := range f.dirs {
			files[file] = strings.Replace(files[file], value+"\n", "", 1)
		}
		f.dirs[dir][file] += value + "\n"
	case "cgroup.kill":
		f.empty(dir)
	default:
		f.dirs[dir][file] = value
	}
	f.log = append(f.log, file+"="+value)
	return nil
}

func (f *fake) empty(dir string) {
	for other, files := range f.dirs {
		if strings.HasPrefix(other+"/", dir+"/") {
			files["cgroup.procs"] = ""
		}
	}
}

func (f *fake) mkdir(dir string) error {
	if err := f.refuse[path.Base(dir)]; err != nil {
		return err
	}
	if f.dirs[dir] != nil {
		return syscall.EEXIST
	}
	files := map[string]string{
		subtreeControl: "", "cgroup.procs": "", "cgroup.events": "populated 0\n",
		"cgroup.kill": "", "cgroup.freeze": "0", "cpu.stat": "",
	}
	enabled := f.dirs[path.Dir(dir)][subtreeControl]
	if strings.Contains(enabled, "cpu") {
		files["cpu.max"] = "max 100000"
	}
	if strings.Contains(enabled, "memory") {
		maps.Copy(files, map[string]string{"memory.max": "max", "memory.swap.max": "max", "memory.oom.group": "0"})
	}
	f.dirs[dir] = files
	return nil
}

func (f *fake) rmdir(dir string) error {
	below, _ := f.subdirs(dir)
	switch {
	case f.dirs[dir] == nil:
		return syscall.ENOENT
	case len(below) > 0 || f.populated(dir):
		return syscall.EBUSY
	}
	delete(f.dirs, dir)
	f.log = append(f.log, "rmdir "+path.Base(dir))
	return nil
}

func (f *fake) subdirs(dir string) ([]string, error) {
	var names []string
	for other := range f.dirs {
		if name, ok := strings.CutPrefix(other, dir+"/"); ok && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
