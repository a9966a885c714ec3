//go:build portable || !linux

package sampler

import "context"

func newAlarm(ctx context.Context) alarm { return newTimerAlarm(ctx) }
