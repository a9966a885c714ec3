// Package tidy owns giving memory back once a burst of work is over. Left
// alone, a Go program that sleeps keeps all that its busiest moment touched.
package tidy

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	quiet = 2 * time.Second
	// worthwhile is how much must have been allocated for a tidying to collect garbage.
	worthwhile = 256 << 10
)

// Modest has the runtime use at most so many cores, and collect garbage once the
// heap has grown by the given percentage.
func Modest(cores, gcPercent int) {
	if runtime.GOMAXPROCS(0) > cores {
		runtime.GOMAXPROCS(cores)
	}
	debug.SetGCPercent(gcPercent)
}

// A Broom tidies the process after it has been quiet for a while. The zero
// value is ready, and is safe for concurrent use.
type Broom struct {
	mu        sync.Mutex
	timer     *time.Timer
	allocated uint64 // at the last tidying
}

// Busy says that there is work going on. It does not wait for a tidying.
func (b *Broom) Busy() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		b.timer = time.AfterFunc(quiet, b.sweep)
	} else {
		b.timer.Reset(quiet)
	}
}

func (b *Broom) sweep() {
	pages := programPages()
	b.mu.Lock()
	due := b.allocated == 0 || allocated() >= b.allocated+worthwhile
	b.mu.Unlock()
	if due {
		debug.FreeOSMemory()
		debug.FreeOSMemory() // pools give up their buffers only at the second collection
		b.mu.Lock()
		b.allocated = allocated()
		b.mu.Unlock()
	}
	unmap(pages)
}

// Unmap is the part of a tidying that leaves the heap alone.
func Unmap() { unmap(programPages()) }

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
