package ledger

import (
	"strings"
	"testing"
	"time"

	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/procfs"
)

func TestARowWithEveryFieldSetFitsItsSlot(t *testing.T) {
	const gen, uptime = 1_000_000, 400 * 24 * time.Hour
	at, exit := policy.Time(uptime), policy.Exit{Code: 137, Signal: 15, Unknown: true}
	cause := policy.Cause{Reason: policy.ReasonShutdown, Uptime: uptime, Figure: 1000.0 / 3, Limit: 1 << 36, Detail: "…" + strings.Repeat(`"`, 80)}
	incarnation := policy.Incarnation{
		Gen: gen, Phase: policy.Outlasting, SpawnedAt: at, OnlineAt: at, Deadline: at, Cluster: true, Standby: true,
		SaidReady: true, Listening: true, Healthy: true, Failures: 1000, MemoryOver: at, CPUOver: at, Cause: cause, Exited: true, Exit: exit,
	}
	record := spawn.Record{
		Lineage: "3f9c2a17e4b80d51", Gen: gen, Leader: procfs.Identity{PID: 4_000_000, Start: 3_000_000_000},
		Leaf: "/sys/fs/cgroup/user.slice/user-1000.slice/user@1000.service/app.slice/3pm.service/" + strings.Repeat("n", 160),
	}
	full := Entry{
		ID: 1000, Started: Start{Gen: gen, UnixMS: 1 << 42}, Processes: []spawn.Record{record, record},
		Sockets: []string{"127.0.0.1:8000", "127.0.0.1:8001", ":443", "[2001:db8:aaaa:bbbb:cccc:dddd:eeee:ffff]:8443"},
		State: policy.State{
			Wanted: true, Gen: gen, Current: incarnation, Other: incarnation, Then: policy.ThenRecover, RespawnAt: at,
			GaveUp: true, Dormant: true, Awaiting: true, Order: policy.Order{Wait: policy.WaitForUser, Needed: true},
			Restarts: gen, OOMKills: gen, Unstable: 1000, Backoff: 15 * time.Second,
			LastEnding:  policy.Ending{Gen: gen, Cause: cause, Exit: exit},
			LastFailure: policy.SpawnFailed{Gen: gen, Error: strings.Repeat("e", maxError)},
		},
	}
	_, path := begin(t, full)
	holds(t, path, full)
}
