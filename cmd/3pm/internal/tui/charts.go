package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy/spec"
)

// charts draws a row's CPU and memory side by side, as its guards see them.
func charts(screen render.Screen, row *api.Row, past api.History, height int) []string {
	cpu, memory, scope := row.CPUPercent, row.MemoryBytes, ""
	if row.Judged.Scope == spec.ScopeLeader {
		cpu, memory, scope = row.Judged.CPUPercent, row.Judged.MemoryBytes, "leader's "
	}
	width := (screen.Columns - 1) / 2
	left := chart(screen, scope+"cpu", cpu, float64(row.Spec.MaxCPUPercent), render.CPUFloor, past.CPUPercent, width, height-1,
		func(percent float64) string { return fmt.Sprintf("%.0f%%", percent) })
	right := chart(screen, scope+"memory", memory, int64(row.Spec.MaxMemoryRestart), 0, past.MemoryBytes, width, height-1,
		func(bytes int64) string { return spec.Size(bytes).Rounded() })
	for i := range left {
		left[i] += " " + right[i]
	}
	return append(left, screen.Paint(render.Dim, caption(past)))
}

func chart[T int64 | float64](screen render.Screen, name string, now, limit, floor T, values []T, width, height int, words func(T) string) []string {
	label := name + " " + words(now)
	if limit > 0 {
		label += ", limit " + words(limit)
	}
	if len(values) > 0 {
		label += ", peak " + words(max(now, slices.Max(values)))
	}
	lines := []string{heading(screen, label, width)}
	for _, line := range render.Chart(values, limit, floor, width, height-1) {
		lines = append(lines, screen.Paint(render.Green, line))
	}
	return lines
}

func caption(past api.History) string {
	if len(past.MemoryBytes) == 0 {
		return "no history yet"
	}
	text := "the last " + roughly(past.StepMS*int64(len(past.MemoryBytes)))
	if past.TimeLeftMS != nil {
		text += "; memory reaches its limit in about " + roughly(*past.TimeLeftMS)
	}
	return text
}

func roughly(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	if d < time.Minute {
		return max(d.Round(time.Second), time.Second).String()
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
