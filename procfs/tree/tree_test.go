package tree

import (
	"math"
	"slices"
	"testing"
	"time"

	"threepm/procfs"
)

const (
	ms        = time.Millisecond
	leaderPID = 100
	appUID    = 1000
)

func marker(gen uint64) procfs.Marker { return procfs.Marker{Lineage: "l", ID: 1, Gen: gen} }

func process(pid int, start uint64, ppid, group, session int) Process {
	return Process{Stat: procfs.Stat{
		Identity: procfs.Identity{PID: pid, Start: start}, PPID: ppid, Group: group, Session: session,
	}}
}

// app is a tree whose leader started at tick 50, sampled once a second from tick 100.
type app struct {
	*Tree
	forest  *Forest
	seconds int
}

func newApp() *app {
	f := NewForest()
	root := Root{Marker: marker(2), Leader: procfs.Identity{PID: leaderPID, Start: 50}, UID: appUID}
	return &app{Tree: f.Add(root), forest: f}
}

func (a *app) reading() Reading {
	a.seconds++
	at := time.Duration(a.seconds) * time.Second
	return Reading{Uptime: uint64(at / procfs.Tick), Began: at, Ended: at}
}

func (a *app) wantCPU(t *testing.T, when string, want float64) {
	t.Helper()
	if total, _ := a.Sample(a.reading()); math.Abs(total.CPUPercent-want) > 1e-9 {
		t.Errorf("%s: CPU = %v, want %v", when, total.CPUPercent, want)
	}
}

func (a *app) addChild(pid int, start uint64, clock time.Duration) {
	p := process(pid, start, leaderPID, leaderPID, leaderPID)
	p.Clock = clock
	a.forest.Join(a.Tree, p)
}

func (a *app) leave(index int) {
	a.Processes[index].Gone = true
	a.forest.Prune(a.Tree)
}

func (a *app) pids() (pids []int) {
	for _, m := range a.Members() {
		pids = append(pids, m.PID)
	}
	return pids
}

func TestMembership(t *testing.T) {
	orphan := process(200, 60, 1, 200, 200)
	tests := []struct {
		name       string
		candidates []Process
		env        procfs.Marker // of process 200
		uid        int
		leaderDead bool
		confined   bool
		want       []int
	}{
		{name: "descendants in any order", want: []int{100, 102, 101}, candidates: []Process{
			process(101, 61, 102, 101, 101), process(102, 60, 100, 102, 102),
		}},
		{name: "pids wrapped within a tick", want: []int{100, 900, 5}, candidates: []Process{
			process(5, 60, 900, 5, 5), process(900, 60, 100, 900, 900),
		}},
		{name: "orphan in the group", candidates: []Process{process(101, 60, 1, 100, 100)}, want: []int{100, 101}},
		{name: "group outlives its leader", leaderDead: true, candidates: []Process{process(101, 60, 1, 100, 100)}, want: []int{101}},
		{name: "orphan in a member's session", want: []int{100, 101, 103}, candidates: []Process{
			process(101, 60, 100, 101, 101), process(103, 61, 1, 102, 101),
		}},
		{name: "leader's pid reused", leaderDead: true, candidates: []Process{
			process(100, 70, 1, 100, 100), process(101, 71, 100, 100, 100),
		}},
		{name: "marked orphan and its child", env: marker(2), uid: appUID, want: []int{100, 200, 201}, candidates: []Process{
			orphan, process(201, 61, 200, 200, 200),
		}},
		{name: "unmarked orphan", candidates: []Process{orphan}, uid: appUID, want: []int{100}},
		{name: "earlier incarnation", candidates: []Process{orphan}, env: marker(1), uid: appUID, want: []int{100}},
		{name: "another user", candidates: []Process{orphan}, env: marker(2), uid: 0, want: []int{100}},
		{name: "older than the leader", candidates: []Process{process(200, 40, 1, 200, 200)}, env: marker(2), uid: appUID, want: []int{100}},
		{name: "a leaf claims nothing", confined: true, candidates: []Process{process(101, 60, 100, 100, 100)}, want: []int{100}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			a := newApp()
			a.Confined = tt.confined
			if tt.leaderDead {
				a.leave(0)
			}
			a.forest.Claim(tt.candidates, func(pid int) (procfs.Marker, int) {
				if pid == 200 {
					return tt.env, tt.uid
				}
				return procfs.Marker{}, 0
			})
			if got := a.pids(); !slices.Equal(got, tt.want) {
				t.Errorf("members = %v, want %v", got, tt.want)
			}
		})
	}
}

func TestClaimServesEveryTree(t *testing.T) {
	a := newApp()
	other := a.forest.Add(Root{Marker: marker(3), Leader: procfs.Identity{PID: 300, Start: 50}})
	rest := a.forest.Claim([]Process{process(101, 60, 100, 100, 100), process(301, 60, 300, 300, 300)}, nil)
	if len(rest) != 0 || a.forest.Owner(101) != a.Tree || a.forest.Owner(301) != other {
		t.Errorf("left over %v, and 301 is in %v", rest, a.forest.Owner(301))
	}
	if a.forest.Remove(other); a.forest.Owner(301) != nil {
		t.Error("a removed tree still owns a process")
	}
}

func TestTotalsAndMembers(t *testing.T) {
	a := newApp()
	a.addChild(101, 60, 0)
	a.addChild(102, 60, 0)
	a.Processes[0].Resident, a.Processes[1].Resident, a.Processes[2].Resident = 10, 200, 3000
	a.Processes[1].Group, a.Processes[2].Zombie = 101, true
	a.Processes[0].Clock = time.Hour
	a.wantCPU(t, "first sample", 0)

	a.Processes[0].Clock += 250 * ms
	a.Processes[1].Clock += 1500 * ms
	if total, leader := a.Sample(a.reading()); total != (Usage{175, 210}) || leader != (Usage{25, 10}) {
		t.Errorf("tree %v, leader %v", total, leader)
	}
	before := a.Members()
	if len(before) != 2 || before[0].Detached || !before[1].Detached || before[1].CPUPercent != 150 {
		t.Fatalf("members = %+v", before)
	}
	if &a.Members()[0] != &before[0] {
		t.Error("an unchanged list was copied")
	}
	if a.Processes[0].Resident = 11; a.Members()[0].MemoryBytes != 11 || before[0].MemoryBytes != 10 {
		t.Error("a change must make a new list and leave the old one")
	}
}

func TestNewcomers(t *testing.T) {
	a := newApp()
	a.wantCPU(t, "first sample", 0)
	a.addChild(101, 130, 400*ms)
	a.wantCPU(t, "child born in the period", 40)
	a.addChild(102, 60, time.Minute)
	a.wantCPU(t, "old process found late", 0)
	a.Processes[0].Reaped += 300 * ms
	a.wantCPU(t, "children never seen", 30)
}

func TestLongLivedChildIsCountedOnce(t *testing.T) {
	setUp := func() *app {
		a := newApp()
		a.addChild(101, 60, time.Minute)
		a.Processes[1].Reaped = time.Minute
		a.wantCPU(t, "first sample", 0)
		a.leave(1)
		a.Processes[0].Clock += 200 * ms
		return a
	}
	a := setUp()
	a.Processes[0].Reaped = 2*time.Minute + 100*ms
	a.wantCPU(t, "reaped by the leader", 30)

	a = setUp()
	a.wantCPU(t, "leader read just before its wait", 20)
	a.Processes[0].Reaped = 2*time.Minute + 100*ms
	a.wantCPU(t, "the wait shows", 10)

	a = setUp()
	a.wantCPU(t, "reaped outside the tree", 20)
	a.wantCPU(t, "idle", 0)
	a.Processes[0].Reaped = 500 * ms
	a.wantCPU(t, "later children count in full", 50)
}

func TestRoundingNeverCrossesAWholeCore(t *testing.T) {
	a := newApp()
	a.wantCPU(t, "first sample", 0)
	for _, step := range []struct {
		clock, reaped time.Duration
		want          float64
	}{
		{996 * ms, 0, 99.6},
		{1004 * ms, 0, 100},
		{1020 * ms, 0, 102},
		{2016 * ms, 0, 200},
		{4 * ms, 1020 * ms, 100},
		{4 * ms, 0, 0.4},
	} {
		a.Processes[0].Clock += step.clock
		a.Processes[0].Reaped += step.reaped
		a.wantCPU(t, (step.clock + step.reaped).String(), step.want)
	}

	a.Processes[0].Clock += 1200 * ms
	slow := a.reading()
	slow.Ended += 200 * ms
	if total, _ := a.Sample(slow); total.CPUPercent != 100 {
		t.Errorf("after a stall during the reading, CPU = %v, want 100", total.CPUPercent)
	}
}

func TestLeafGivesTheTreesCPU(t *testing.T) {
	a := newApp()
	for i, step := range []struct {
		leaf time.Duration
		want float64
	}{{time.Hour, 0}, {time.Hour + 700*ms, 70}, {0, 10}, {2 * time.Hour, 10}, {2*time.Hour + 500*ms, 50}} {
		a.Processes[0].Clock += 100 * ms
		now := a.reading()
		now.LeafCPU, now.HasLeafCPU = step.leaf, step.leaf != 0
		if total, _ := a.Sample(now); total.CPUPercent != step.want {
			t.Errorf("sample %d: CPU = %v, want %v", i, total.CPUPercent, step.want)
		}
	}
}
