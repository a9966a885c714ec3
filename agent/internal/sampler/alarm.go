package sampler

import (
	"context"
	"time"
)

// An alarm times the periods.
type alarm interface {
	// set starts a period.
	set(time.Duration)
	// wait returns at the period's end, or false if the context ends first.
	wait() bool
}

// A timerAlarm works everywhere.
type timerAlarm struct {
	ctx  context.Context
	ring <-chan time.Time
}

func newTimerAlarm(ctx context.Context) alarm { return &timerAlarm{ctx: ctx} }

func (a *timerAlarm) set(period time.Duration) { a.ring = time.After(period) }

func (a *timerAlarm) wait() bool {
	select {
	case <-a.ctx.Done():
		return false
	case <-a.ring:
		return true
	}
}
