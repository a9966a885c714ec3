package supervisor

import (
	"context"
	"sync"

	"threepm/agent/internal/bell"
)

// A mailbox runs functions in order on one goroutine. Posting never waits, so
// that goroutine may post too.
type mailbox struct {
	wake bell.Bell

	mu    sync.Mutex
	queue []func()
}

func newMailbox() *mailbox { return &mailbox{wake: bell.New()} }

func (m *mailbox) post(work func()) {
	m.mu.Lock()
	m.queue = append(m.queue, work)
	m.mu.Unlock()
	m.wake.Ring()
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
	m.wake.Answer(ctx, func() {
		m.mu.Lock()
		batch := m.queue
		m.queue = nil
		m.mu.Unlock()
		for _, work := range batch {
			work()
		}
	})
}
