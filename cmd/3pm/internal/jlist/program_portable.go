//go:build portable || !linux

package jlist

import "github.com/shirou/gopsutil/v4/process"

// programOf returns a path to the program that pid runs, or "".
func programOf(pid int) string {
	path, _ := (&process.Process{Pid: int32(pid)}).Exe() // one that has gone runs none
	return path
}
