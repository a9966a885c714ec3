package bell

import (
	"testing"
	"testing/synctest"
)

func TestRingsDuringWorkAreAnsweredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, answers := New(), 0
		b.Ring()
		go b.Answer(t.Context(), func() {
			if answers++; answers == 1 {
				b.Ring()
				b.Ring()
			}
		})
		synctest.Wait()
		if answers != 2 {
			t.Errorf("answered %d times, want 2", answers)
		}
	})
}
