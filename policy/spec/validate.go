package spec

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNameBytes keeps a name, and the file names made from it, within limits.
const maxNameBytes = 128

// Validate checks what no single value shows when it is read: that the spec is
// complete, and that its settings agree. The error is a [*KeyError].
func (s *Spec) Validate() error {
	if strings.TrimSpace(s.Script) == "" {
		return keyErrorf("script", "is missing; give the script, program or command line to run")
	}
	if err := CheckName(s.Name); err != nil {
		return &KeyError{"name", err}
	}
	if err := CheckName(s.Namespace); err != nil {
		return &KeyError{"namespace", err}
	}
	if s.InstanceVar == "" || strings.Contains(s.InstanceVar, "=") {
		return keyErrorf("instance_var", "%q cannot be the name of a variable", s.InstanceVar)
	}
	if err := s.validateTriggers(); err != nil {
		return err
	}
	return s.validateEnforcement()
}

// validateEnforcement refuses limits that the kernel would reject or round to nothing.
func (s *Spec) validateEnforcement() error {
	switch {
	case !s.CgroupEnforce:
	case s.MaxCPUPercent > 0 && s.MaxCPUPercent < 0.1:
		return keyErrorf("max_cpu_percent", "the kernel cannot enforce %s; with cgroup_enforce give at least 0.1", s.MaxCPUPercent)
	case s.MaxCPUPercent > 1e6:
		return keyErrorf("max_cpu_percent", "the kernel cannot enforce %s; give at most 1000000, or none", s.MaxCPUPercent)
	case s.MaxMemoryRestart > 0 && s.MaxMemoryRestart < 1<<20:
		return keyErrorf("max_memory_restart", "no program runs in %s; with cgroup_enforce give at least 1M", s.MaxMemoryRestart)
	}
	return nil
}

// CheckName refuses a name that a command could not target or a terminal could not show.
func CheckName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("must not be empty")
	case name == "all":
		return errors.New(`"all" targets every app; choose another name`)
	case strings.Trim(name, "0123456789") == "":
		return fmt.Errorf("%q would be taken for an id; add a letter", name)
	case isRegex(name):
		return fmt.Errorf("%q would be taken for a /regex/; choose another name", name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("is %d bytes long; the most is %d", len(name), maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable):
		return fmt.Errorf("%q has a character that cannot be printed; remove it", name)
	}
	return nil
}

func unprintable(r rune) bool {
	const zeroWidthJoiner = '\u200d' // part of many emoji
	return !unicode.IsGraphic(r) && r != zeroWidthJoiner
}
