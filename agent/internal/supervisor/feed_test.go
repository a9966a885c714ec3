package supervisor

import (
	"testing"
	"testing/synctest"
	"time"

	"threepm/agent/api"
)

func TestTheLastEventsReachASlowFollowerAndAStalledOneHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, seen := new(Supervisor), 0
		go func() {
			for range s.Follow(t.Context(), time.Time{}) {
				time.Sleep(time.Millisecond)
				seen++
			}
		}()
		synctest.Wait()
		for range 10 {
			s.feed.publish(&api.Event{Time: time.Now()})
		}
		if s.feed.flush(); seen != 10 {
			t.Errorf("the follower had %d of 10 events after the flush", seen)
		}

		s.feed.join(time.Time{})
		began := time.Now()
		if s.feed.flush(); time.Since(began) != flushPatience {
			t.Errorf("the flush took %s, want %s", time.Since(began), flushPatience)
		}
	})
}

func TestAFollowerThatFallsFarBehindIsCutOff(t *testing.T) {
	var f feed
	f.join(time.Time{})
	for range followerLag + 1 {
		f.publish(&api.Event{})
	}
	if len(f.followers) != 0 || len(f.recent) != recentEvents {
		t.Errorf("the feed keeps %d followers and %d events, want 0 and %d", len(f.followers), len(f.recent), recentEvents)
	}
}
