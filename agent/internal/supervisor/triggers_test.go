package supervisor

import (
	"testing"
	"time"
)

// The bubble's clock starts at midnight in UTC.
const (
	hourly = "cron_restart=@hourly"
	inUTC  = "cron_timezone=UTC"
)

func TestAScheduleReachesEveryRowThatTheUserHasNotStopped(t *testing.T) {
	run(t, func(r *rig) {
		r.start("job", hourly, inUTC, "instances=3")
		r.must(r.Stop(targets("1")))
		r.pass(time.Hour - time.Second)
		r.lists("0 job g1 online", "1 job g1 stopped", "2 job g1 online")
		r.pass(time.Second)
		r.lists("0 job g2 online", "1 job g1 stopped", "2 job g2 online")
	})
}

func TestAScheduleFollowsItsDefinition(t *testing.T) {
	run(t, func(r *rig) {
		r.start("job", hourly, inUTC)
		r.pass(20 * time.Minute)
		r.start("job", "cron_restart=10,30 0 * * *", inUTC)
		r.pass(time.Minute)
		r.lists("0 job g2 online")
		r.pass(2 * time.Hour)
		r.lists("0 job g3 online")
		r.start("job")
		r.start("other", hourly, inUTC)
		r.must(r.Delete(targets("other")))
		r.pass(24 * time.Hour)
		r.lists("0 job g4 online")
		r.equal("schedules", len(r.triggers.schedules), 0)
	})
}

func TestTheNextAgentNeitherRepeatsNorSkipsARun(t *testing.T) {
	run(t, func(r *rig) {
		r.start("job", hourly, inUTC, "autostart=false")
		r.pass(time.Hour - time.Second)
		r.handOver(2 * time.Second)
		r.lists("0 job g1 online")
		r.handOver(0)
		r.lists("0 job g1 online")
		r.pass(time.Hour - time.Second)
		r.lists("0 job g2 online")
		r.handOver(0)
		r.lists("0 job g2 online")
		r.handOver(5 * time.Hour)
		r.lists("0 job g3 online")
	})
}

// handOver replaces the agent, and leaves the apps without one for a while.
func (r *rig) handOver(gap time.Duration) {
	r.crash()
	time.Sleep(gap)
	r.nextAgent(CarryingOn)
}
