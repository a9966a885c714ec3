// Package poll owns waiting on the thousands of descriptors that are nearly
// always idle. A parked goroutine for each would outweigh the rest of the agent.
package poll
