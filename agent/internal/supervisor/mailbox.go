package supervisor

import (
	"context"
	"sync"
)

// A mailbox runs functions in order on one goroutine. Posting never waits, so
// that goroutine may post too.
type mailbox struct {
	wake chan struct{}

	mu    sync.Mutex
	queue []func()
}

func newMailbox() *mailbox { return &mailbox{wake: make(chan struct{}, 1)} }

func (m *mailbox) post(work func()) {
	m.mu.Lock()
	m.queue = append(m.queue, work)
	m.mu.Unlock()
	nudge(m.wake)
}

// call runs work after all that was posted before, and waits for it.
func (m *mailbox) call(work func()) {
	done := make(chan struct{})
	m.post(func() {
		defer close(done)
		work()
	})
	<-done
}

func (m *mailbox) backlog() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.queue)
}

func (m *mailbox) run(ctx context.Context) {
	whenever(ctx, m.wake, func() {
		m.mu.Lock()
		batch := m.queue
		m.queue = nil
		m.mu.Unlock()
		for _, work := range batch {
			work()
		}
	})
}

// nudge wakes the reader of a channel of capacity one, unless that is pending.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// whenever does work after each wake-up, until ctx ends.
func whenever(ctx context.Context, wake <-chan struct{}, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
			work()
		}
	}
}
