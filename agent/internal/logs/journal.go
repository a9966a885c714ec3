package logs

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
)

// journalPatience is how long a batch waits for a journal that is behind. After
// that the journal misses lines until it catches up; the file has them all.
const journalPatience = 2 * time.Second

// A journalQueue copies apps' lines to the journal.
type journalQueue struct {
	start   sync.Once
	queue   chan entries
	stalled atomic.Bool
}

// entries are one batch of lines.
type entries struct {
	app    string
	id     int
	stderr bool
	lines  string
}

func (j *journalQueue) post(batch entries) {
	j.start.Do(func() {
		j.queue = make(chan entries, 8)
		go j.run()
	})
	if j.stalled.Load() {
		return
	}
	select {
	case j.queue <- batch:
	case <-time.After(journalPatience):
		j.stalled.Store(true)
	}
}

func (j *journalQueue) run() {
	for batch := range j.queue {
		priority := journal.PriInfo
		if batch.stderr {
			priority = journal.PriErr
		}
		fields := map[string]string{"SYSLOG_IDENTIFIER": batch.app, "THREEPM_APP": batch.app, "THREEPM_ID": strconv.Itoa(batch.id)}
		for line := range strings.Lines(batch.lines) {
			_ = journal.Send(strings.TrimSuffix(line, "\n"), priority, fields) // the file has the line
		}
		j.stalled.Store(false)
	}
}
