//go:build !portable

package service

// Booted reports whether systemd runs this host.
func Booted() bool { return exists("/run/systemd/system") }
