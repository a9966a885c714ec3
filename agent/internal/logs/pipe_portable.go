//go:build portable || !linux

package logs

import (
	"os"
	"slices"
	"syscall"
)

const hasJournal = false

// A pipe is a FIFO that cannot be looked into. Its waiting bytes are read ahead
// instead, and are lost if the agent is killed before it has written them.
type pipe struct {
	fd    int    // -1 before the first route and after close
	ahead []byte // while there are any, the stream shares the relay's holding
}

// pending returns how many bytes wait.
func (s *stream) pending() int {
	switch {
	case len(s.ahead) == 0:
		s.relay.holding.RLock()
	case s.relay.holding.TryRLock():
		s.relay.holding.RUnlock()
	default:
		return len(s.ahead) // a pause waits for these to go
	}
	buffer := borrow(maxBatch - len(s.ahead))
	defer giveBack(buffer)
	n, _ := syscall.Read(s.fd, *buffer) // an empty pipe is an error
	if s.ahead = append(s.ahead, (*buffer)[:max(n, 0)]...); len(s.ahead) == 0 {
		s.relay.holding.RUnlock()
	}
	return len(s.ahead)
}

// pipeSize is such that a line may wait for its end until it fills a batch.
func pipeSize(int) int { return 4 * maxBatch }

func resizePipe(_, _ int) (ok bool) { return false }

// peek shows look the first n waiting bytes.
func (s *stream) peek(n int, look func([]byte)) error { //nolint:unparam // its twin can fail
	look(s.ahead[:n])
	return nil
}

// transfer moves up to n waiting bytes to out.
func (s *stream) transfer(out *os.File, n int) (int, error) {
	written, err := out.Write(s.ahead[:n])
	if written == 0 {
		return 0, err
	}
	return s.discard(written), nil // an error that lasts is met again
}

// discard drops n waiting bytes, and returns how many.
func (s *stream) discard(n int) int {
	if s.ahead = slices.Clip(s.ahead[n:]); n > 0 && len(s.ahead) == 0 {
		s.ahead = nil
		s.relay.holding.RUnlock()
	}
	return n
}
