package supervisor

import (
	"slices"
	"time"

	"threepm/agent/api"
)

const (
	// recentEvents are kept for a follower that comes back after an update.
	recentEvents = 128
	// followerLag is how far a follower may fall behind before it is cut off.
	followerLag = 4096
)

// A feed passes events to those who follow them. It belongs to the loop.
type feed struct {
	recent    []*api.Event
	followers []chan *api.Event
}

func (f *feed) publish(event *api.Event) {
	f.recent = append(f.recent[max(0, len(f.recent)-recentEvents+1):], event)
	for _, follower := range slices.Clone(f.followers) {
		select {
		case follower <- event:
		default:
			f.dismiss(follower)
		}
	}
}

func (f *feed) dismiss(follower chan *api.Event) {
	if at := slices.Index(f.followers, follower); at >= 0 {
		f.followers = slices.Delete(f.followers, at, at+1)
		close(follower)
	}
}

// Follow returns the events after since, as far as they are remembered, and all
// that come. The channel is closed at leave, or if its reader falls far behind.
func (s *Supervisor) Follow(since time.Time) (events <-chan *api.Event, leave func()) {
	follower := make(chan *api.Event, followerLag)
	s.loop.call(func() {
		for _, event := range s.feed.recent {
			if event.Time.After(since) {
				follower <- event
			}
		}
		s.feed.followers = append(s.feed.followers, follower)
	})
	return follower, func() { s.loop.post(func() { s.feed.dismiss(follower) }) }
}
