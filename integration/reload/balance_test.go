package reload

import (
	"strconv"
	"sync"

	"threepm/integration/internal/load"
)

func fourWorkersShare(r rig, node string) {
	r.start("plain.cjs", 4, "--interpreter", node)
	r.checkShares("in a burst", r.connect(1, 32))
	r.checkShares("in bursts", r.connect(10, 16))
	r.checkShares("one at a time", r.connect(200, 1))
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

func (r rig) checkShares(how string, counts map[string]int) {
	r.Helper()
	var shares []int
	var total, most int
	for _, pid := range r.pids() {
		n := counts[strconv.Itoa(pid)]
		shares, total, most = append(shares, n), total+n, max(most, n)
	}
	r.Logf("%s: %v", how, shares)
	if most*len(shares) > 2*total {
		r.Errorf("%s, a worker got over twice its share of connections", how)
	}
}
