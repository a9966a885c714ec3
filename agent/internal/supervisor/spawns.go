package supervisor

import (
	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/procfs"
)

// maxSpawns is how many spawns run at once: enough that one on a slow disk does
// not hold up the rest, and few enough that thousands need no more threads.
const maxSpawns = 4

type spawnQueue struct {
	waiting []spawnJob
	running int
	// held, while set, keeps spawns from starting. It is closed when none runs.
	held chan struct{}
}

type spawnJob struct {
	row *row
	gen uint64
}

// dispatch starts the waiting spawns for which there is room.
func (s *Supervisor) dispatch() {
	q := &s.spawns
	for len(q.waiting) > 0 && q.running < maxSpawns && q.held == nil {
		job := q.waiting[0]
		if q.waiting = q.waiting[1:]; len(q.waiting) == 0 {
			q.waiting = nil
		}
		if job.row.state.CalledOff(job.gen) {
			s.loop.post(func() { s.step(job.row, policy.SpawnSkipped{Gen: job.gen}) })
			continue
		}
		q.running++
		s.spawn(job.row, job.gen)
	}
}

func (s *Supervisor) spawn(r *row, gen uint64) {
	i := &incarnation{record: spawn.Record{Lineage: s.Lineage, Gen: gen}}
	r.incarnations = append(r.incarnations, i)
	s.record(r)
	plan := s.plan(r, i.record)
	go func() {
		// The ledger comes first, so that the next agent knows to look for the child.
		s.flushLedger()
		process, err := s.Spawner.Spawn(plan)
		s.loop.post(func() {
			s.spawns.running--
			if err != nil {
				s.drop(r, i)
				s.step(r, policy.SpawnFailed{Gen: gen, Error: err.Error()})
			} else {
				s.attach(r, i, process)
				s.step(r, policy.Spawned{Gen: gen, Cluster: i.record.Cluster})
			}
			if s.spawns.held != nil && s.spawns.running == 0 {
				close(s.spawns.held)
			}
		})
	}()
}

func (s *Supervisor) plan(r *row, record spawn.Record) spawn.Plan {
	return spawn.Plan{
		Marker:   procfs.Marker{Lineage: record.Lineage, ID: r.id, Gen: record.Gen},
		Instance: r.instance,
		Spec:     r.spec(),
		Shell:    *r.definition().Shell,
		Rows:     len(r.app.rows),
		Standby:  r.state.Standby(record.Gen),
		Route:    s.route(r),
	}
}

// attach has a process's events fed to its row.
func (s *Supervisor) attach(r *row, i *incarnation, process Process) {
	i.process, i.record = process, process.Record()
	if r.mode = spec.ModeFork; i.record.Cluster {
		r.mode = spec.ModeCluster
	}
	process.Watch(func(event policy.Event) {
		s.loop.post(func() {
			switch event.(type) {
			case policy.Vacated:
				r.stderr = process.Stderr()
				s.drop(r, i)
			case policy.Listening:
				s.record(r) // a second socket changes no state
				s.releaseSockets(r)
			}
			s.step(r, event)
		})
	})
}

// holdSpawns returns once no spawn runs. None starts until releaseSpawns.
func (s *Supervisor) holdSpawns() {
	held := make(chan struct{})
	s.loop.call(func() {
		if s.spawns.held = held; s.spawns.running == 0 {
			close(held)
		}
	})
	<-held
}

func (s *Supervisor) releaseSpawns() {
	s.loop.call(func() {
		s.spawns.held = nil
		s.dispatch()
	})
}
