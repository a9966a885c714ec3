package cgroup

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Mount is where cgroup v2 must be mounted.
const Mount = "/sys/fs/cgroup"

// An app can make cgroups below its leaf without end; a walk stops here.
const (
	maxDepth  = 8
	maxNested = 1024
)

// A Group is one cgroup, which need not exist. It holds no descriptor.
type Group struct {
	fs   files
	path string
}

// At returns the cgroup at an absolute path.
func At(path string) Group { return Group{kernel{}, path} }

// Of returns the cgroup that a process is in.
func Of(pid int) (Group, error) {
	text, err := kernel{}.read("/proc/" + strconv.Itoa(pid) + "/cgroup")
	if err != nil {
		return Group{}, err
	}
	dir, ok := unifiedPath(text)
	if !ok {
		return Group{}, ErrNoV2
	}
	return At(path.Join(Mount, dir)), nil
}

// Own returns the cgroup of this process, from the top of the hierarchy.
func Own(root fs.FS) string {
	membership, _ := fs.ReadFile(root, "proc/self/cgroup") // without cgroups it is the top
	dir, _ := unifiedPath(string(membership))
	return path.Clean("/" + dir)
}

// unifiedPath finds the cgroup v2 entry in the text of /proc/PID/cgroup.
func unifiedPath(membership string) (dir string, ok bool) {
	for line := range strings.SplitSeq(membership, "\n") {
		if dir, ok := strings.CutPrefix(line, "0::"); ok {
			return dir, true
		}
	}
	return "", false
}

// Path returns the cgroup's absolute path.
func (g Group) Path() string { return g.path }

// Procs returns the file that a process writes "0" to in order to join.
func (g Group) Procs() string { return g.path + "/cgroup.procs" }

// Child returns the cgroup of that name directly below g.
func (g Group) Child(name string) Group { return Group{g.fs, g.path + "/" + name} }

// Parent returns the cgroup above g.
func (g Group) Parent() Group { return Group{g.fs, path.Dir(g.path)} }

// Children names the cgroups directly below g; none if g is gone.
func (g Group) Children() []string {
	names, _ := g.fs.subdirs(g.path)
	return names
}

// Controllers names the controllers that g can use.
func (g Group) Controllers() ([]string, error) {
	text, err := g.read("cgroup.controllers")
	return strings.Fields(text), err
}

// Populated reports whether a live process is in g or below it.
func (g Group) Populated() bool { return g.event("populated") }

// Members returns the pids in g and in the cgroups below it, ascending.
func (g Group) Members() ([]int, error) {
	text, err := g.read("cgroup.procs")
	if err != nil {
		return nil, err
	}
	pids := appendPIDs(nil, text)
	for _, below := range g.nested() {
		text, _ := below.read("cgroup.procs") // gone by now, or threaded and listed by its parent
		pids = appendPIDs(pids, text)
	}
	slices.Sort(pids)
	return slices.Compact(pids), nil
}

// appendPIDs leaves out the zeros that stand for another namespace's processes.
func appendPIDs(pids []int, text string) []int {
	for field := range strings.FieldsSeq(text) {
		if pid, _ := strconv.Atoi(field); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// nested returns the cgroups below g, level by level.
func (g Group) nested() []Group {
	var found []Group
	level := []Group{g}
	for range maxDepth {
		start := len(found)
		for _, parent := range level {
			for _, name := range parent.Children() {
				if len(found) == maxNested {
					return found
				}
				found = append(found, parent.Child(name))
			}
		}
		level = found[start:]
	}
	return found
}

// CPUTime returns what the members, living and dead, have used.
func (g Group) CPUTime() (time.Duration, error) {
	text, err := g.read("cpu.stat")
	return time.Duration(counter(text, "usage_usec")) * time.Microsecond, err
}

// OOMKills counts the processes that the OOM killer took in g and below it.
func (g Group) OOMKills() int64 {
	text, _ := g.read("memory.events") // absent without the memory controller
	return counter(text, "oom_kill")
}

// Stats is what the kernel has counted for a cgroup.
type Stats struct {
	ThrottledPeriods int64
	Throttled        time.Duration
	OOMKills         int64
	MemoryBytes      int64 // with page cache and kernel memory, as memory.max judges it
}

// Stats reads the counters. Those of a controller that is off are zero.
func (g Group) Stats() (Stats, error) {
	cpu, err := g.read("cpu.stat")
	if err != nil {
		return Stats{}, fmt.Errorf("cannot read the cgroup's counters: %w", err)
	}
	return Stats{
		ThrottledPeriods: counter(cpu, "nr_throttled"),
		Throttled:        time.Duration(counter(cpu, "throttled_usec")) * time.Microsecond,
		OOMKills:         g.OOMKills(),
		MemoryBytes:      g.number("memory.current"),
	}, nil
}

func (g Group) read(file string) (string, error) {
	text, err := g.fs.read(g.path + "/" + file)
	return strings.TrimSpace(text), err
}

func (g Group) write(file, value string) error { return g.fs.write(g.path+"/"+file, value) }

// number reads a file of one number: 0 if it is absent or says "max".
func (g Group) number(file string) int64 {
	text, _ := g.read(file)
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func (g Group) event(key string) bool {
	text, _ := g.read("cgroup.events")
	return counter(text, key) == 1
}

// counter returns the value of key in lines of "key value", or 0.
func counter(text, key string) int64 {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, " "); name == key {
			n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			return n
		}
	}
	return 0
}
