// Package tools owns the tests of what people point at an agent besides plain
// commands: the dashboard in a real terminal, the Node client from its packed
// tarball, and the examples of docs/api.md.
package tools

//go:generate go test -run TestTools/types -update
