//go:build portable || !linux

package agent

import (
	"syscall"

	"threepm/agent/internal/keep"
)

// linkKind is the kind of socket between a parent and its agent.
const linkKind = syscall.SOCK_DGRAM

// giveUpEnd keeps the agent's end of the link until hangUp. Datagrams have no end
// of their own, so an empty one follows the agent's last.
func giveUpEnd(fd int) (hangUp func()) {
	return func() {
		_ = syscall.SetNonblock(fd, false) // the agent may have died while it read
		_ = keep.NewKeeper(fd).Notify("")  // it fails only if nobody listens
		syscall.Close(fd)
	}
}
