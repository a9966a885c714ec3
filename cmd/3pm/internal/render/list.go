package render

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"threepm/agent/api"
	"threepm/policy"
	"threepm/policy/spec"
)

const absent = "-"

// List draws one line for each row.
func (s Screen) List(rows []api.Summary) []byte {
	var out bytes.Buffer
	listTable(rows).draw(&out, s, nil)
	return out.Bytes()
}

// MiniList gives each row as lines of "field : value", which scripts can grep.
func MiniList(rows []api.Summary) []byte {
	var out []byte
	for _, row := range rows {
		live := liveFigures(row)
		out = fmt.Appendf(out, "+--- %s\nnamespace : %s\nid : %d\npid : %s\nstatus : %s\nrestarted : %d\nuptime : %s\nmemory usage : %s\n",
			Escape(row.Name), Escape(row.Namespace), row.ID, live.pid, row.Status, row.Restarts, live.uptime, live.memory)
	}
	return out
}

func listTable(rows []api.Summary) *table {
	t := &table{columns: []column{
		{title: "id", right: true}, {title: "name", elastic: true}, {title: "namespace", elastic: true},
		{title: "status"}, {title: "pid", right: true}, {title: "uptime", right: true}, {title: "restarts", right: true},
		{title: "cpu", right: true}, {title: "mem", right: true}, {}, {title: "waits for", elastic: true},
	}}
	if len(rows) == 0 {
		t.columns = t.columns[:len(t.columns)-1]
	}
	usual := spec.Default().Namespace
	grouped := slices.ContainsFunc(rows, func(row api.Summary) bool { return row.Namespace != usual })
	for _, row := range rows {
		namespace, others := "", ""
		if grouped {
			namespace = row.Namespace
		}
		if row.OtherProcesses > 0 {
			others = "+" + strconv.Itoa(row.OtherProcesses)
		}
		live := liveFigures(row)
		t.add(cell{text: strconv.Itoa(row.ID)}, cell{text: row.Name}, cell{text: namespace},
			cell{string(row.Status), statusColour(row.Status)}, cell{text: live.pid}, cell{text: live.uptime},
			cell{text: strconv.Itoa(row.Restarts)}, cell{text: live.cpu}, cell{text: live.memory}, cell{others, Dim},
			cell{text: strings.Join(row.WaitingFor, ", ")})
	}
	return t
}

// figures are what only a row with a leader has.
type figures struct{ pid, uptime, cpu, memory string }

func liveFigures(row api.Summary) figures {
	if row.PID == nil {
		return figures{absent, absent, absent, absent}
	}
	if row.MemoryBytes == 0 { // it has not been sampled yet
		return figures{strconv.Itoa(*row.PID), uptime(row.UptimeMS), absent, absent}
	}
	return figures{strconv.Itoa(*row.PID), uptime(row.UptimeMS), percent(row.CPUPercent), size(row.MemoryBytes)}
}

func statusColour(status policy.Status) Colour {
	switch status {
	case policy.Online:
		return Green
	case policy.Errored:
		return Red
	case policy.Stopped:
		return Dim
	default:
		return Yellow
	}
}

func percent(n float64) string { return strconv.FormatFloat(n, 'f', 0, 64) + "%" }

func size(n int64) string { return spec.Size(n).Rounded() }

// uptime gives a time in its two largest units.
func uptime(ms int64) string {
	const day = 24 * time.Hour
	switch d := time.Duration(ms) * time.Millisecond; {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return d.Truncate(time.Second).String()
	}
}
