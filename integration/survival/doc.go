// Package survival owns the tests that need more than a script to show that
// apps outlive the agent: those of races, and of long runs.
//
// The fault run takes about 20 seconds. To repeat one, or to run it in full:
//
//	go test ./integration/survival -run TestFaultRun -v -seed 7
//	go test ./integration/survival -run TestFaultRun -v -timeout 15m -duration 10m
//
// A seed fixes the faults, their targets and the pauses between them. What the
// agent is doing at each is up to the scheduler.
package survival
