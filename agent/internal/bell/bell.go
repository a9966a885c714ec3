// Package bell owns telling a goroutine that there is work, without waiting for it.
package bell

import "context"

// A Bell receives once after any number of rings.
type Bell chan struct{}

// New returns a bell that has not rung.
func New() Bell { return make(Bell, 1) }

// Ring never waits.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Answer does work whenever the bell has rung, until ctx ends.
func (b Bell) Answer(ctx context.Context, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b:
			work()
		}
	}
}
