//go:build portable || !linux

package service

// Booted reports whether systemd runs this host, which it does only on Linux.
func Booted() bool { return false }
