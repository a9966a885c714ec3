// Package wide owns the benchmarks of 3pm at sizes and under loads beyond the
// usual: thousands of apps, crowded hosts, floods of output and large inputs.
//
//	go test -run '^$' -bench . ./integration/wide
//
// They drive the real programs, and need cc with a static libc. Those that need
// Node, pm2 or tmux are skipped without it. ns/op is the median round, and
// agent-ms/op the CPU time that the agent spent on the median round. A slow
// round runs once; -benchtime 5x asks for five of each.
//
// Enforced spawns need a host whose cgroups may be changed, so they are timed by
// testdata/enforced.py, in a guest.
package wide
