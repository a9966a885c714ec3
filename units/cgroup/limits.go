package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"
)

// In microseconds. The kernel takes no shorter quota and no longer period.
const (
	usualPeriod = 100_000
	minQuota    = 1_000
	maxPeriod   = 1_000_000
)

// Limits is what the kernel enforces on a cgroup. Zero means no limit.
type Limits struct {
	CPUPercent  float64 // of one core
	MemoryBytes int64   // with no swap on top
	OOMGroup    bool    // an OOM kill takes every member
}

// Controllers names those that the limits cannot do without.
func (l Limits) Controllers() []string {
	var names []string
	if l.CPUPercent > 0 {
		names = append(names, "cpu")
	}
	if l.MemoryBytes > 0 {
		names = append(names, "memory")
	}
	return names
}

// cpuMax returns the text of cpu.max. Under 1 % the period is stretched.
func (l Limits) cpuMax() string {
	if l.CPUPercent == 0 {
		return fmt.Sprintf("max %d", usualPeriod)
	}
	share := l.CPUPercent / 100
	period := min(max(usualPeriod, math.Round(minQuota/share)), maxPeriod)
	return fmt.Sprintf("%.0f %.0f", share*period, period)
}

// parseCPUMax reads the text of cpu.max. It reports false if there is no quota.
func parseCPUMax(text string) (quota, period float64, ok bool) {
	_, err := fmt.Sscan(text, &quota, &period)
	return quota, period, err == nil && quota > 0 && period > 0
}

// set writes the limits, and lifts those that l leaves out.
func (g Group) set(l Limits) error {
	memory, swap, oomGroup := "max", "max", "0"
	if l.MemoryBytes > 0 {
		memory, swap = strconv.FormatInt(l.MemoryBytes, 10), "0"
	}
	if l.OOMGroup {
		oomGroup = "1"
	}
	// memory.max comes last: writing it can start an OOM kill at once.
	for _, setting := range []struct {
		file, value string
		required    bool
	}{
		{"cpu.max", l.cpuMax(), l.CPUPercent > 0},
		{"memory.swap.max", swap, false}, // absent on kernels without swap accounting
		{"memory.oom.group", oomGroup, false},
		{"memory.max", memory, l.MemoryBytes > 0},
	} {
		err := g.write(setting.file, setting.value)
		if err != nil && (setting.required || !errors.Is(err, fs.ErrNotExist)) {
			return refused(g.path+"/"+setting.file, err)
		}
	}
	return g.Verify(l)
}

// SetOOMGroup makes an OOM kill take every member.
func (g Group) SetOOMGroup() error { return g.write("memory.oom.group", "1") }

// Limits reads back what is in force.
func (g Group) Limits() Limits {
	l := Limits{MemoryBytes: g.number("memory.max"), OOMGroup: g.number("memory.oom.group") == 1}
	text, _ := g.read("cpu.max")
	if quota, period, ok := parseCPUMax(text); ok {
		l.CPUPercent = 100 * quota / period
	}
	return l
}

// Verify returns an error unless the kernel's files hold the limits.
func (g Group) Verify(want Limits) error {
	got := g.Limits()
	page := int64(os.Getpagesize())
	switch {
	case math.Abs(got.CPUPercent-want.CPUPercent) > 0.01: // systemd counts in hundredths
		return g.notInForce("cpu.max")
	case got.MemoryBytes != want.MemoryBytes/page*page: // the kernel rounds down
		return g.notInForce("memory.max")
	case want.MemoryBytes == 0:
		return nil
	case got.OOMGroup != want.OOMGroup:
		return g.notInForce("memory.oom.group")
	}
	if swap, err := g.read("memory.swap.max"); err == nil && swap != "0" {
		return g.notInForce("memory.swap.max")
	}
	return nil
}

func (g Group) notInForce(file string) error {
	state := "is missing"
	if text, err := g.read(file); err == nil {
		state = fmt.Sprintf("reads %q", text)
	}
	return fmt.Errorf("cgroup_enforce: a limit was accepted but is not in force: %s/%s %s", g.path, file, state)
}
