package spawn

import (
	"bufio"
	"bytes"
	"io"
	"syscall"

	"threepm/policy/spec"
)

// maxMessage is the longest line that can be meant for the agent. Apps send
// other things too, of any size; those are read and dropped.
const maxMessage = 1024

// A channel is the agent's end of Node's IPC protocol: lines of JSON on a
// socket. An app in any language can write "ready" to it.
type channel struct{ fd int }

func (l *launch) wantsChannel(s *spec.Spec) bool { return l.Node || s.WaitReady }

func (l *launch) addChannel() (*channel, error) {
	ends, err := Socketpair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	l.env["NODE_CHANNEL_FD"] = l.addFile(ends[1])
	return &channel{ends[0]}, nil
}

// discard closes a channel whose app never started.
func (c *channel) discard() {
	if c != nil {
		syscall.Close(c.fd)
	}
}

// readMessages calls handle with each short line until r ends.
func readMessages(r io.Reader, handle func(line []byte)) {
	lines := bufio.NewReaderSize(r, maxMessage)
	for whole := true; ; {
		line, err := lines.ReadSlice('\n')
		if err != nil && err != bufio.ErrBufferFull {
			return
		}
		if whole && err == nil {
			handle(bytes.TrimSpace(line))
		}
		whole = err == nil
	}
}
