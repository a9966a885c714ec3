package systemd

import (
	"log/slog"
	"testing"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/google/go-cmp/cmp"
)

func TestJournalEntries(t *testing.T) {
	type entry struct {
		Message  string
		Priority journal.Priority
		Fields   map[string]string
	}
	var got []entry
	log := slog.New(journalHandler{identifier: "agent", send: func(message string, priority journal.Priority, fields map[string]string) error {
		got = append(got, entry{message, priority, fields})
		return nil
	}})
	row := log.With("app", "my api", "id", 3)
	row.Info("started", "event", "start", "pid", 7)
	row.Warn("exited", "last", "a\nb\x1b")
	log.WithGroup("peer").Error("refused", "id", 9, slog.Group("by", "uid", 1))
	log.Debug("unheard")

	want := []entry{
		{`started app="my api" id=3 event=start pid=7`, journal.PriInfo, map[string]string{
			"SYSLOG_IDENTIFIER": "agent", "THREEPM_APP": "my api", "THREEPM_ID": "3", "THREEPM_EVENT": "start",
		}},
		{`exited app="my api" id=3 last="a\nb\x1b"`, journal.PriWarning, map[string]string{
			"SYSLOG_IDENTIFIER": "agent", "THREEPM_APP": "my api", "THREEPM_ID": "3",
		}},
		{"refused peer.id=9 peer.by.uid=1", journal.PriErr, map[string]string{"SYSLOG_IDENTIFIER": "agent"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnInheritedJournalStreamIsNotOurs(t *testing.T) {
	t.Setenv("JOURNAL_STREAM", "0:0")
	if _, ok := Journal("agent"); ok {
		t.Error("logs to the journal, though standard error leads elsewhere")
	}
}
