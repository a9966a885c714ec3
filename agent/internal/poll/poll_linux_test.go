package poll

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPoller(t *testing.T) *Poller {
	t.Helper()
	p, err := New()
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

// idle returns a descriptor that becomes readable at wake, and stays so.
func idle(t *testing.T) (fd int, wake func()) {
	t.Helper()
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	check(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	return fd, func() {
		_, err := unix.Write(fd, []byte{1, 0, 0, 0, 0, 0, 0, 0})
		check(t, err)
	}
}

func next(t *testing.T, calls <-chan int) int {
	t.Helper()
	select {
	case call := <-calls:
		return call
	case <-time.After(10 * time.Second):
		t.Fatal("no call came")
		return 0
	}
}

func TestEachOnceBringsOneCallAndOnlyForAReadableDescriptor(t *testing.T) {
	p, calls := newPoller(t), make(chan int, 1000)
	quiet, _ := idle(t)
	check(t, p.Once(quiet, func() { calls <- -1 }))
	forgotten, wakeForgotten := idle(t)
	check(t, p.Once(forgotten, func() { calls <- -2 }))
	p.Forget(forgotten)
	wakeForgotten()

	fd, wake := idle(t)
	wake()
	for round := range 100 {
		check(t, p.Once(fd, func() { calls <- round }))
		if got := next(t, calls); got != round {
			t.Fatalf("round %d got call %d", round, got)
		}
	}
	check(t, p.Once(forgotten, func() { calls <- 100 }))
	if got := next(t, calls); got != 100 {
		t.Errorf("a descriptor that was watched anew got call %d", got)
	}
}

func TestABurstIsDeliveredWholeThoughCallsBlock(t *testing.T) {
	const burst = 200 // several batches
	p, calls := newPoller(t), make(chan int)
	var wakes []func()
	for i := range burst {
		fd, wake := idle(t)
		wakes = append(wakes, wake)
		check(t, p.Once(fd, func() {
			calls <- i
			<-t.Context().Done()
		}))
	}
	p.mu.Lock() // so that the events pile up
	for _, wake := range wakes {
		wake()
	}
	p.mu.Unlock()
	seen := map[int]bool{}
	for range burst {
		seen[next(t, calls)] = true
	}
	if len(seen) != burst {
		t.Errorf("%d of %d descriptors had their call", len(seen), burst)
	}
}

func TestABadDescriptorIsAnError(t *testing.T) {
	if err := newPoller(t).Once(-1, func() {}); !errors.Is(err, unix.EBADF) {
		t.Errorf("got %v", err)
	}
}
