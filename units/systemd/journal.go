package systemd

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
)

// Journal returns a handler that writes to the journal, if that is where
// standard error leads. The attributes app, id and event also become the fields
// THREEPM_APP, THREEPM_ID and THREEPM_EVENT.
func Journal(identifier string) (handler slog.Handler, ok bool) {
	if ok, _ := journal.StderrIsJournalStream(); !ok { // a malformed JOURNAL_STREAM names no journal
		return nil, false
	}
	return journalHandler{identifier: identifier, send: journal.Send}, true
}

type journalHandler struct {
	identifier string
	send       func(message string, priority journal.Priority, fields map[string]string) error
	attrs      []slog.Attr // with their groups in their keys
	prefix     string      // of the open groups
}

func (h journalHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = flatten(slices.Clip(h.attrs), h.prefix, attrs...)
	return h
}

func (h journalHandler) WithGroup(name string) slog.Handler {
	h.prefix = nest(h.prefix, name)
	return h
}

// Handle puts every attribute in the message too, which is all that journalctl shows by default.
func (h journalHandler) Handle(_ context.Context, record slog.Record) error {
	attrs := slices.Clip(h.attrs)
	for attr := range record.Attrs {
		attrs = flatten(attrs, h.prefix, attr)
	}
	message := []byte(record.Message)
	fields := map[string]string{"SYSLOG_IDENTIFIER": h.identifier}
	for _, attr := range attrs {
		value := attr.Value.String()
		switch attr.Key {
		case "app", "id", "event":
			fields["THREEPM_"+strings.ToUpper(attr.Key)] = value
		}
		if quoted := strconv.Quote(value); value == "" || strings.ContainsAny(quoted, ` =\`) {
			value = quoted
		}
		message = append(message, " "+attr.Key+"="+value...)
	}
	return h.send(string(message), priority(record.Level), fields)
}

func flatten(flat []slog.Attr, prefix string, attrs ...slog.Attr) []slog.Attr {
	for _, attr := range attrs {
		if value := attr.Value.Resolve(); value.Kind() == slog.KindGroup {
			flat = flatten(flat, nest(prefix, attr.Key), value.Group()...)
		} else if attr.Key != "" {
			flat = append(flat, slog.Attr{Key: prefix + attr.Key, Value: value})
		}
	}
	return flat
}

func nest(prefix, group string) string {
	if group == "" {
		return prefix
	}
	return prefix + group + "."
}

func priority(level slog.Level) journal.Priority {
	switch {
	case level >= slog.LevelError:
		return journal.PriErr
	case level >= slog.LevelWarn:
		return journal.PriWarning
	}
	return journal.PriInfo
}
