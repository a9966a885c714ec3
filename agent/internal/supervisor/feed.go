package supervisor

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"threepm/agent/api"
)

const (
	// recentEvents are kept for a follower that comes back after an update.
	recentEvents = 128
	// followerLag is how far a follower may fall behind before it is cut off.
	followerLag = 4096
	// flushPatience is how long stalled followers can hold up the agent's end.
	flushPatience = 250 * time.Millisecond
)

// A feed passes events to those who follow them.
type feed struct {
	mu        sync.Mutex
	recent    []*api.Event
	followers []chan dispatch
}

// A dispatch is an event, or else a request to say when all before it are passed on.
type dispatch struct {
	event   *api.Event
	reached chan<- struct{}
}

func (f *feed) publish(event *api.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent = append(f.recent[max(0, len(f.recent)-recentEvents+1):], event)
	f.send(dispatch{event: event})
}

// send never waits. The caller holds mu.
func (f *feed) send(d dispatch) {
	f.followers = slices.DeleteFunc(f.followers, func(follower chan dispatch) bool {
		select {
		case follower <- d:
			return false
		default:
			close(follower)
			return true
		}
	})
}

// flush waits for the followers to catch up, as the next agent knows nothing of
// this one's events.
func (f *feed) flush() {
	f.mu.Lock()
	reached := make(chan struct{}, len(f.followers))
	f.send(dispatch{reached: reached})
	asked := len(f.followers)
	f.mu.Unlock()
	timeout := time.After(flushPatience)
	for range asked {
		select {
		case <-reached:
		case <-timeout:
			return
		}
	}
}

func (f *feed) join(since time.Time) chan dispatch {
	f.mu.Lock()
	defer f.mu.Unlock()
	follower := make(chan dispatch, followerLag)
	for _, event := range f.recent {
		if event.Time.After(since) {
			follower <- dispatch{event: event}
		}
	}
	f.followers = append(f.followers, follower)
	return follower
}

func (f *feed) leave(follower chan dispatch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers = slices.DeleteFunc(f.followers, func(other chan dispatch) bool { return other == follower })
}

// Follow yields the events after since, as far as they are remembered, and all
// that come, until ctx ends or its reader falls far behind.
func (s *Supervisor) Follow(ctx context.Context, since time.Time) iter.Seq[*api.Event] {
	return func(yield func(*api.Event) bool) {
		follower := s.feed.join(since)
		defer s.feed.leave(follower)
		for {
			select {
			case <-ctx.Done():
				return
			case d, open := <-follower:
				if d.reached != nil {
					d.reached <- struct{}{}
				} else if !open || !yield(d.event) {
					return
				}
			}
		}
	}
}
