package spawn

import (
	"syscall"
	"time"

	"threepm/agent/account"
	"threepm/policy"
	"threepm/procfs"
)

// Adopt takes over an incarnation that an earlier agent started, during this
// boot. If its leader has gone, Watch reports so at once. It comes before
// [Spawner.Reap].
func (s *Spawner) Adopt(plan Plan, record Record) *Process {
	who, _ := account.For(plan.Spec) // a user that has gone fails the next spawn
	p := &Process{spawner: s, plan: plan, leader: record.Leader, account: who, adopted: true}
	if record.Leaf != "" || record.Unrecorded && plan.Spec.CgroupEnforce {
		p.enclosure = s.Site.Adopt(plan.request(), record.Leaf)
	}
	p.channel, p.notify = claimLine(s.Kept, p.keptName('c')), claimLine(s.Kept, p.keptName('n'))
	if p.cluster = record.Cluster; record.Unrecorded {
		_, program, _ := resolve(plan, who) // what cannot be found is no worker
		p.cluster, _ = program.Clusters(plan.Spec, plan.Rows)
	}
	pidfd, kept := s.Kept.Claim(p.keptName('p'))
	var err error
	if !kept {
		// Before the check, so that it cannot be of a later holder of the pid.
		pidfd, err = openPidfd(p.leader.PID)
	}
	holder, gone := procfs.Identify(p.leader.PID)
	present := gone == nil && holder == p.leader
	if !kept && err == nil {
		if present {
			s.Kept.Keep(p.keptName('p'), pidfd)
		} else {
			syscall.Close(pidfd)
		}
	}
	switch {
	case present && isChild(p.leader.PID):
		s.reaper.expect(p.leader.PID, p.exited)
	case present && err == nil:
		s.await(p, pidfd)
	case present:
		go pollExit(p)
	default:
		// After a moment's absence a group of this number is still the app's,
		// unless somebody else holds the pid. After a long one, who knows.
		p.disowned = gone == nil || !s.Unbroken || p.leader.PID == 0
		exit := policy.Exit{Unknown: true}
		if kept {
			exit = pidfdExit(pidfd)
		}
		p.exited(exit)
	}
	return p
}

// Exit returns the leader's status, if it has gone.
func (p *Process) Exit() (exit policy.Exit, gone bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exit == nil {
		return exit, false
	}
	return *p.exit, true
}

// gather passes the members on, twice, as they may fork meanwhile.
func (p *Process) gather() {
	for range 2 {
		var pids []int
		for _, member := range p.spawner.Sampler.Members(p.plan.Marker) {
			pids = append(pids, member.PID)
		}
		if err := p.spawner.Gather(pids); err != nil {
			p.spawner.Log.Warn(p.plan.Spec.Name+": stays in the login session that started it; restart it to move it into the service",
				"app", p.plan.Spec.Name, "error", err)
			return
		}
	}
}

// await reports the exit of a leader that is somebody else's child.
func (s *Spawner) await(p *Process, pidfd int) {
	var ready func()
	ready = func() {
		if p.leader.Alive() { // a call meant for an earlier descriptor
			_ = s.Poller.Once(pidfd, ready) // it worked before
			return
		}
		s.Poller.Forget(pidfd)
		p.exited(pidfdExit(pidfd))
	}
	if err := s.Poller.Once(pidfd, ready); err != nil {
		go pollExit(p)
	}
}

// pollExit is await where there are no pidfds.
func pollExit(p *Process) {
	for p.leader.Alive() {
		time.Sleep(5 * vacatePoll)
	}
	p.exited(policy.Exit{Unknown: true})
}
