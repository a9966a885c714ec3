package render

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"threepm/agent/api"
	"threepm/policy"
	"threepm/policy/spec"
)

type fact struct{ label, value string }

// Show draws all that is known of each row. Values are never cut: a path or an
// error is of no use in part.
func (s Screen) Show(rows []api.Row, histories ...api.History) []byte {
	var out bytes.Buffer
	for i := range rows {
		row := &rows[i]
		if i > 0 {
			out.WriteByte('\n')
		}
		facts := slices.Concat(stateFacts(row), specFacts(row))
		width := 0
		for _, fact := range facts {
			width = max(width, len(fact.label))
		}
		for _, fact := range facts {
			if fact.value != "" {
				fmt.Fprintf(&out, "%s  %s\n", s.Paint(Bold, fmt.Sprintf("%-*s", width, fact.label)), Escape(fact.value))
			}
		}
		if at := slices.IndexFunc(histories, func(h api.History) bool { return h.ID == row.ID }); at >= 0 {
			s.drawHistory(&out, row, histories[at])
		}
		if len(row.Processes) > 0 {
			out.WriteString(s.Paint(Bold, "processes") + "\n")
			s.drawMembers(&out, row)
			s.drawLegend(&out, *row)
		}
	}
	return out.Bytes()
}

func stateFacts(row *api.Row) []fact {
	live := liveFigures(row.Summary)
	restarts := strconv.Itoa(row.Restarts)
	if row.UnstableRestarts > 0 {
		restarts += fmt.Sprintf(" (%d unstable, of %d allowed)", row.UnstableRestarts, row.Spec.MaxRestarts)
	}
	if row.Judged.Scope == spec.ScopeLeader && row.PID != nil {
		live.cpu += " in all; the leader " + percent(row.Judged.CPUPercent)
		live.memory += " in all; the leader " + size(row.Judged.MemoryBytes)
	}
	if limit := row.Spec.MaxCPUPercent; limit > 0 {
		live.cpu += fmt.Sprintf(" (limit %s%%)", limit)
	}
	if limit := row.Spec.MaxMemoryRestart; limit > 0 {
		live.memory += fmt.Sprintf(" (limit %s)", limit.Rounded())
	}
	return []fact{
		{"name", row.Name},
		{"id", strconv.Itoa(row.ID)},
		{"instance", strconv.Itoa(row.Instance)},
		{"status", string(row.Status)},
		{"waits for", strings.Join(row.WaitingFor, ", ")},
		{"mode", string(row.Mode)},
		{"sockets", strings.Join(row.Sockets, ", ")},
		{"pid", live.pid},
		{"uptime", live.uptime},
		{"restarts", restarts},
		{"last exit", exitText(row.LastExit)},
		{"last error", orEmpty(row.LastError)},
		{"cpu", live.cpu},
		{"memory", live.memory},
		{"cgroup", orEmpty(row.Cgroup)},
		{"kernel", kernelText(row.Kernel)},
		{"gpus", gpuText(row.GPU)},
		{"out log", row.OutFile},
		{"error log", row.ErrorFile},
		{"log dropped", droppedText(row.LogBytesDropped)},
	}
}

func kernelText(kernel *api.Kernel) string {
	if kernel == nil {
		return ""
	}
	throttled := time.Duration(kernel.ThrottledMS) * time.Millisecond
	return fmt.Sprintf("throttled periods: %d (%s); OOM kills: %d", kernel.ThrottledPeriods, throttled, kernel.OOMKills)
}

func gpuText(gpu *api.GPU) string {
	if gpu == nil {
		return ""
	}
	return fmt.Sprintf("%s: %s", gpu.State, gpu.Why)
}

func droppedText(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return fmt.Sprintf("%d bytes could not be written", bytes)
}

// specFacts lists the settings that are not at their defaults.
func specFacts(row *api.Row) []fact {
	given, defaults := spec.Spec(row.Spec.Fields), spec.Default()
	var facts []fact
	for _, setting := range spec.Settings() {
		switch text := setting.Text(&given); setting.Key {
		case "name", "out_file", "error_file": // among the state's facts
		case "env":
			facts = append(facts, fact{setting.Key, spec.Words(row.Spec.Env).String()})
		default:
			if text != setting.Text(&defaults) {
				facts = append(facts, fact{setting.Key, text})
			}
		}
	}
	return facts
}

func exitText(exit *api.Exit) string {
	if exit == nil {
		return ""
	}
	text := statusText(exit)
	switch exit.Reason {
	case policy.ReasonExit:
		return text
	case policy.ReasonMemory:
		return text + ", stopped by the memory guard"
	case policy.ReasonCPU:
		return text + ", stopped by the cpu guard"
	case policy.ReasonOOM:
		return text + ", out of memory (oom)"
	case policy.ReasonUser:
		return text + ", stopped by a user"
	default:
		return text + ", " + string(exit.Reason)
	}
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

// Change words one changed setting.
func Change(change api.Change) string {
	const unset = "(unset)"
	if change.From == change.To { // env, whose values are never shown
		return fmt.Sprintf("%s: %s changed: %s", change.App, change.Key, change.To)
	}
	return fmt.Sprintf("%s: %s: %s -> %s", change.App, change.Key, cmp.Or(change.From, unset), cmp.Or(change.To, unset))
}
