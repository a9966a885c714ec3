//go:build !portable

package jlist

import "fmt"

// programOf returns a path to the program that pid runs.
func programOf(pid int) string { return fmt.Sprintf("/proc/%d/exe", pid) }
