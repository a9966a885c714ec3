package sampler

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"threepm/procfs"
)

const (
	child  = "sleep 60 & echo $!"
	orphan = "(setsid sleep 60 & echo $!)"
	busy   = "while :; do :; done"
)

func TestMembersAreFound(t *testing.T) {
	cursors := map[string]func() int{
		"cursor":         new(procfs.Reader).LastPID,
		"no cursor":      func() int { return 0 },
		"wrapped cursor": func() func() int { n := 100; return func() int { n--; return max(n, 1) } }(),
	}
	for name, lastPID := range cursors {
		t.Run(name, func(t *testing.T) {
			a, neighbour := startApp(t, 0), startApp(t, 1)
			early := a.sleeper(child)
			s := tracking(a)
			s.table.finder.lastPID = lastPID
			wantMembers(t, sample(s).Members, a.Leader, early)
			settle(t, s)

			inGroup := a.sleeper("(env -i sleep 60 & echo $!)")
			marked := a.sleeper(orphan)
			a.sleeper("(THREEPM_GEN=7 setsid sleep 60 & echo $!)")
			neighbour.sleeper(orphan)
			got := sample(s)
			wantMembers(t, got.Members, a.Leader, early, inGroup, marked)
			var sum int64
			for _, m := range got.Members {
				sum += m.MemoryBytes
				if m.Detached != (m.Identity == marked) {
					t.Errorf("wrong Detached in %+v", m)
				}
			}
			if got.Tree.MemoryBytes != sum || got.Leader.MemoryBytes != got.Members[0].MemoryBytes || sum == 0 {
				t.Errorf("totals do not match the members: %+v", got)
			}
		})
	}
}

func TestKnownMemberOutlivesEveryLink(t *testing.T) {
	a := startApp(t, 0)
	hidden := a.sleeper("setsid env -i sleep 60 & echo $!")
	s := tracking(a)
	settle(t, s)
	a.kill()
	got := sample(s)
	wantMembers(t, got.Members, hidden)
	if got.Leader != (Usage{}) || got.Members[0].PPID == a.Leader.PID {
		t.Errorf("the dead leader still shows in %+v", got)
	}
}

func TestMembersAfterTheLeaderDiedUnswept(t *testing.T) {
	a := startApp(t, 0)
	inGroup, marked := a.sleeper(child), a.sleeper(orphan)
	s := tracking(a)
	a.kill()
	wantMembers(t, s.Members(a.Marker), inGroup, marked)
	s.Untrack(a.Marker)
	wantMembers(t, s.Members(a.Marker))
}

func TestAdoptionFindsOldMembers(t *testing.T) {
	a, first := startApp(t, 0), startApp(t, 1)
	marked := a.sleeper(orphan)
	s := tracking(first)
	settle(t, s)
	s.table.period = -time.Second // so that a leader one tick old is not fresh
	await(t, "the next tick", func() bool { return procfs.Uptime() > a.Leader.Start })
	s.Track(a.Target)
	s.table.finder.lastPID = func() int { return a.Leader.PID } // probing would find nothing
	wantMembers(t, s.sweep(nil)[1].Members, a.Leader, marked)
}

func TestAuditFindsWhatTheCursorHid(t *testing.T) {
	a := startApp(t, 0)
	s := tracking(a)
	s.table.period = time.Hour // however slowly it started, it is fresh
	s.table.finder.lastPID = func() int { return a.Leader.PID }
	hidden := a.sleeper(child)
	for range auditSweeps {
		s.audit()
		wantMembers(t, sample(s).Members, a.Leader)
	}
	wantMembers(t, sample(s).Members, a.Leader) // no sweep does it, even when it is due
	s.audit()
	wantMembers(t, sample(s).Members, a.Leader, hidden)
}

func TestAReusedLeaderPidIsNoMember(t *testing.T) {
	a := startApp(t, 0)
	a.sleeper(child)
	a.Leader.Start--
	a.Marker.Gen++ // the target is an earlier holder of the pid
	wantMembers(t, sample(tracking(a)).Members)
}

func TestCommandFollowsExecAndZombiesAreHidden(t *testing.T) {
	a := startApp(t, 0)
	kid := a.sleeper(child)
	s := tracking(a)
	if got := sample(s).Members; got[0].Command != "sh" || got[1].Command != "sleep 60" {
		t.Errorf("members = %+v", got)
	}
	a.send("exec sleep 61") // which reaps nobody
	await(t, "the command changes", func() bool { return sample(s).Members[0].Command == "sleep 61" })
	_ = kid.Signal(syscall.SIGKILL)
	await(t, "the zombie is hidden", func() bool { return len(sample(s).Members) == 1 })
}

func TestCommandFollowsTheTitle(t *testing.T) {
	self := Target{Leader: must(procfs.Identify(os.Getpid())), Leaf: &fakeLeaf{}}
	s := New(time.Second)
	s.Track(self)
	before := sample(s).Members[0].Command

	// os.Args points into the memory that the kernel shows as the command line.
	first := unsafe.StringData(os.Args[0])
	defer func(was byte) { *first = was }(*first)
	*first = '@'
	await(t, "the title shows", func() bool { return sample(s).Members[0].Command == "@"+before[1:] })
}

func TestBusyLoopStaysWithinOneCore(t *testing.T) {
	a := startApp(t, 0)
	a.send(busy)
	awaitCPU(t, a.Leader.PID, 30*time.Millisecond)
	s := tracking(a)
	if got := sample(s); got.Tree.CPUPercent != 0 {
		t.Errorf("first sample = %+v", got)
	}
	for range 10 {
		awaitCPU(t, a.Leader.PID, 30*time.Millisecond)
		s.Members(a.Marker) // must not end the period
		if got := sample(s); got.Tree.CPUPercent <= 1 || got.Tree.CPUPercent > 100 || got.Leader != got.Tree {
			t.Errorf("sample = %+v", got)
		}
	}
}

func TestTrackAgainUpdatesTheLimit(t *testing.T) {
	a := startApp(t, 0)
	s := tracking(a)
	settle(t, s)
	state := s.table.targets[0]
	state.Processes[0].Resident = 1 << 40 // as if the approximate counter were far off
	a.MemoryLimit = 1 << 30
	s.Track(a.Target)
	// A shell that waits for a core looks idle, and may yet touch more pages.
	var reader procfs.Reader
	before, got, after := must(reader.Resident(a.Leader.PID)), sample(s).Tree.MemoryBytes, must(reader.Resident(a.Leader.PID))
	if got < min(before, after) || got > max(before, after) {
		t.Errorf("sampled %d bytes, between readings of %d and %d", got, before, after)
	}
	if s.table.targets[0] != state {
		t.Error("the target lost its state")
	}
}

type fakeLeaf struct {
	pids []int
	cpu  time.Duration
	err  error
	gate chan struct{}
}

func (l *fakeLeaf) Members() ([]int, error) { return l.pids, l.err }

func (l *fakeLeaf) CPUTime() (time.Duration, error) {
	if l.gate != nil {
		<-l.gate
	}
	return l.cpu, l.err
}

func TestLeafIsTheMembership(t *testing.T) {
	a, outsider := startApp(t, 0), startApp(t, 1)
	a.sleeper(child)
	pid := outsider.Leader.PID
	leaf := &fakeLeaf{pids: []int{pid, a.Leader.PID, pid}}
	a.Leaf = leaf
	s := tracking(a)
	wantMembers(t, s.Members(a.Marker), a.Leader, outsider.Leader)

	if least, most := cpuDuring(s, func() { leaf.cpu += time.Hour }); most < time.Hour/2 || least > time.Hour {
		t.Errorf("an hour in the leaf counted as %v to %v", least, most)
	}
	leaf.pids, leaf.err = nil, errors.New("unreadable")
	wantMembers(t, sample(s).Members, a.Leader, outsider.Leader)
	leaf.err = nil
	wantMembers(t, sample(s).Members, a.Leader)
}

func TestRunSchedule(t *testing.T) {
	self := Target{Marker: procfs.Marker{Lineage: "self"}, Leader: must(procfs.Identify(os.Getpid()))}
	synctest.Test(t, func(t *testing.T) {
		leaf := &fakeLeaf{gate: make(chan struct{})}
		self.Leaf = leaf
		s := New(time.Second)
		s.newAlarm = newTimerAlarm // the one that follows the test's clock
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		delivered := make(chan time.Time, 1)
		go s.Run(ctx, func([]Sample) { delivered <- time.Now() })

		for range 2 {
			time.Sleep(time.Minute + time.Second/2)
			began := time.Now()
			s.Track(self)
			for i := 1; i <= 3; i++ {
				time.Sleep(time.Second)
				synctest.Wait() // the sweep is now stuck in the leaf
				if s.Track(self); i == 3 {
					s.Untrack(self.Marker)
				}
				leaf.gate <- struct{}{}
				if got := (<-delivered).Sub(began); got != time.Duration(i)*time.Second {
					t.Errorf("sample %d came after %v", i, got)
				}
			}
		}
		time.Sleep(time.Minute)
		if s.Members(self.Marker) != nil || s.table.sweeps != 6 {
			t.Errorf("%d sweeps, want 6 and none with nothing tracked", s.table.sweeps)
		}
	})
}

func TestMembersOfAdoptedTreesShareOneListing(t *testing.T) {
	apps := startApps(t, 3)
	var orphans []procfs.Identity
	for _, a := range apps {
		orphans = append(orphans, a.sleeper(orphan))
	}
	s := tracking(apps...)
	s.table.period = -time.Second // so that a leader one tick old is not fresh
	await(t, "the next tick", func() bool { return procfs.Uptime() > apps[2].Leader.Start })
	listings, cursor := 0, new(procfs.Reader).LastPID()
	if cursor == 0 {
		t.Skip("needs a kernel that tells its last pid")
	}
	s.table.finder.lastPID = func() int { return cursor } // so that the pids cannot wrap
	s.table.finder.list = func() ([]int, error) { listings++; return procfs.PIDs() }
	for i, a := range apps {
		wantMembers(t, s.Members(a.Marker), a.Leader, orphans[i])
	}
	if listings != 1 {
		t.Errorf("the host was listed %d times", listings)
	}

	late := apps[2].sleeper(orphan)
	cursor = late.PID
	wantMembers(t, s.Members(apps[2].Marker), apps[2].Leader, orphans[2], late)
}

func TestMembersOfATreeTrackedSinceTheLastSearch(t *testing.T) {
	a, late := startApp(t, 0), startApp(t, 1)
	marked := late.sleeper(orphan)
	s := tracking(a)
	s.table.period = time.Hour // however slowly they started, they are fresh
	s.table.finder.lastPID = func() int { return marked.PID + 2*overlap }
	wantMembers(t, s.Members(a.Marker), a.Leader)
	s.Track(late.Target)
	wantMembers(t, s.Members(late.Marker), late.Leader, marked)
}

// cpuDuring returns the least and the most CPU time that the sample around do can stand for.
func cpuDuring(s *Sampler, do func()) (least, most time.Duration) {
	outer := time.Now()
	sample(s)
	inner := time.Now()
	do()
	least = time.Since(inner)
	share := sample(s).Tree.CPUPercent / 100
	return time.Duration(share * float64(least)), time.Duration(share * float64(time.Since(outer)))
}
