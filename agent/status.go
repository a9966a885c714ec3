package agent

import (
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"threepm/policy"
)

// statusPause keeps a crash loop from flooding systemd with status lines.
const statusPause = 250 * time.Millisecond

// reportStatus keeps the service's status line true, and feeds its watchdog.
// Each census passes through the supervisor's loop, so a loop that hangs starves it.
func (a *agent) reportStatus() {
	var feed <-chan time.Time
	if limit, _ := daemon.SdWatchdogEnabled(false); limit > 0 { // an error means no watchdog
		feed = time.Tick(limit / 3)
	}
	for {
		_ = a.keeper.Notify("WATCHDOG=1\nSTATUS=" + statusLine(a.apps.Census())) // the next one may get through
		time.Sleep(statusPause)
		select {
		case <-feed:
		case <-a.apps.Stirred():
		}
	}
}

func statusLine(census map[policy.Status]int) string {
	var parts []string
	for _, status := range policy.Statuses() {
		if census[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", census[status], status))
		}
	}
	if parts == nil {
		return "no apps"
	}
	return strings.Join(parts, ", ")
}
