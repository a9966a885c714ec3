//go:build !portable

package agent

import "syscall"

// linkKind is the kind of socket between a parent and its agent.
const linkKind = syscall.SOCK_SEQPACKET

// giveUpEnd disposes of the parent's copy of the agent's end of the link. Once
// the agent has gone and hangUp is called, the parent reads to the link's end.
func giveUpEnd(fd int) (hangUp func()) {
	syscall.Close(fd)
	return func() {}
}
