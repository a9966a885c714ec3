package tree

import (
	"slices"

	"threepm/procfs"
)

// Origin tells which incarnation the environment of pid names, and the user
// that it runs as. It returns the zero Marker if none is named.
type Origin func(pid int) (marker procfs.Marker, uid int)

// Claim joins each candidate to the tree it belongs to, and returns those that
// belong to none, in the same array.
// Origin is costly, so it is asked at most once per process, as a last resort.
func (f *Forest) Claim(candidates []Process, origin Origin) []Process {
	if len(candidates) == 0 {
		return candidates
	}
	for _, p := range candidates {
		if t := f.byGroup[p.PID]; t != nil && t.Leader != p.Identity {
			delete(f.byGroup, p.PID) // the pid was reused, so the old group has ended
		}
	}
	slices.SortFunc(candidates, func(a, b Process) int { return a.Compare(b.Identity) })

	// claim offers each candidate to the tree that find names, and reports
	// whether any joined.
	claim := func(find func(procfs.Stat) *Tree) bool {
		before := len(candidates)
		candidates = slices.DeleteFunc(candidates, func(p Process) bool {
			t := find(p.Stat)
			if t == nil || t.Confined || p.Start < t.Leader.Start {
				return false
			}
			f.Join(t, p)
			return true
		})
		return len(candidates) < before
	}
	grew := claim(func(p procfs.Stat) *Tree {
		if t := f.relative(p); t != nil || p.Zombie || p.Start < f.firstStart {
			return t
		}
		marker, uid := origin(p.PID)
		if t := f.byMarker[marker]; t != nil && t.UID == uid {
			return t
		}
		return nil
	})
	// A child sorts before its parent if the pids wrapped within one tick.
	for grew {
		grew = claim(f.relative)
	}
	return candidates
}

// relative returns the tree that holds the parent of p, or the founder of its
// group or session. Sessions are only inherited, so each proves descent.
func (f *Forest) relative(p procfs.Stat) *Tree {
	for _, t := range [...]*Tree{
		f.byPID[p.PPID], f.byPID[p.Group], f.byPID[p.Session], f.byGroup[p.Group], f.byGroup[p.Session],
	} {
		if t != nil {
			return t
		}
	}
	return nil
}
