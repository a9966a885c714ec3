package reload

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"threepm/integration/internal/harness"
	"threepm/integration/internal/load"
)

// A worker that a busy host keeps off the CPU rightly gets less, so one sample
// of three may be uneven. Each is of new workers.
func fourWorkersShare(r rig, node string) {
	r.start("plain.cjs", 4, "--interpreter", node)
	for _, pattern := range []struct{ rounds, atOnce int }{{1, 32}, {8, 16}, {200, 1}} {
		uneven := 0
		for range 3 {
			r.cli("restart", "app")
			r.awaitAnswers()
			shares := r.shares(r.connect(pattern.rounds, pattern.atOnce))
			r.Logf("%+v: %v", pattern, shares)
			if slices.Max(shares)*len(shares) > 2*pattern.rounds*pattern.atOnce {
				uneven++
			}
		}
		if uneven > 1 {
			r.Errorf("%+v: a worker got over twice its share of connections", pattern)
		}
	}
}

// awaitAnswers waits until every worker has answered, as one may still be starting.
func (r rig) awaitAnswers() {
	silent := r.pids()
	r.must(harness.Await(func() error {
		for answer := range r.connect(1, 4) {
			silent = slices.DeleteFunc(silent, func(pid int) bool { return strconv.Itoa(pid) == answer })
		}
		if len(silent) > 0 {
			return fmt.Errorf("the workers %v get no connection", silent)
		}
		return nil
	}))
}

// connect makes rounds of so many connections at once, and counts them by the pid that answers.
func (r rig) connect(rounds, atOnce int) map[string]int {
	var mu sync.Mutex
	counts := map[string]int{}
	for range rounds {
		var all sync.WaitGroup
		for range atOnce {
			all.Go(func() {
				pid, err := (&load.Client{Target: load.Target{Port: r.port, Path: "now"}}).Get()
				if err != nil {
					r.Error(err)
				}
				mu.Lock()
				defer mu.Unlock()
				counts[pid]++
			})
		}
		all.Wait()
	}
	return counts
}

func (r rig) shares(counts map[string]int) (shares []int) {
	for _, pid := range r.pids() {
		shares = append(shares, counts[strconv.Itoa(pid)])
	}
	return shares
}
