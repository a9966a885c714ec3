//go:build portable || !linux

package tidy

// The program's own pages are left to the kernel.
type region struct{}

func programPages() []region { return nil }

func unmap([]region) {}
