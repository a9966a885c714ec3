//go:build portable || !linux

package procfs

import (
	"bytes"
	"encoding/binary"
)

// environIn returns the environment in macOS's kern.procargs2, which holds argc,
// the program's path, padding, the arguments and then the environment.
func environIn(block []byte) []byte {
	const argcSize = 4
	if len(block) < argcSize {
		return nil
	}
	_, rest, _ := bytes.Cut(block[argcSize:], []byte{0})
	rest = bytes.TrimLeft(rest, "\x00")
	for range binary.NativeEndian.Uint32(block) {
		_, rest, _ = bytes.Cut(rest, []byte{0})
	}
	return rest
}
