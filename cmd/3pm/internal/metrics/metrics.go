// Package metrics owns what Prometheus is told about an agent's rows, in its
// text format.
package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"threepm/agent/api"
	"threepm/policy"
)

// A family is one metric.
type family struct {
	name, kind, help string
	// samples returns a row's series, if it has any.
	samples func(*api.Row) []sample
}

type sample struct {
	label string // beyond the row's own, with its comma
	value float64
}

// families is the contract with dashboards and alerts: a name stays as it is.
func families() []family {
	const gauge, counter = "gauge", "counter"
	return []family{
		{"status", gauge, "1 for the status that the row has, and 0 for the others.", statuses},
		{"restarts_total", counter, "Restarts, by why the incarnation before ended.", restarts},
		{"unstable_restarts", gauge, "Unstable runs in a row, which count toward max_restarts.",
			func(r *api.Row) []sample { return one(float64(r.UnstableRestarts)) }},
		{"uptime_seconds", gauge, "How long the current incarnation has been online.",
			func(r *api.Row) []sample { return one(float64(r.UptimeMS) / 1000) }},
		{"processes", gauge, "Members of the process tree.",
			func(r *api.Row) []sample { return one(float64(len(r.Processes))) }},
		{"memory_bytes", gauge, "The tree's memory at the last sample.",
			func(r *api.Row) []sample { return one(float64(r.MemoryBytes)) }},
		{"memory_judged_bytes", gauge, "The memory that the guard judges: the tree's or the leader's, by limit_scope.",
			func(r *api.Row) []sample { return one(float64(r.Judged.MemoryBytes)) }},
		{"memory_limit_bytes", gauge, "The setting max_memory_restart.",
			func(r *api.Row) []sample { return limit(float64(r.Spec.MaxMemoryRestart)) }},
		{"cpu_cores", gauge, "The tree's CPU at the last sample; 1 is one busy core.",
			func(r *api.Row) []sample { return one(r.CPUPercent / 100) }},
		{"cpu_judged_cores", gauge, "The CPU that the guard judges: the tree's or the leader's, by limit_scope.",
			func(r *api.Row) []sample { return one(r.Judged.CPUPercent / 100) }},
		{"cpu_limit_cores", gauge, "The setting max_cpu_percent; 1 is one core.",
			func(r *api.Row) []sample { return limit(float64(r.Spec.MaxCPUPercent) / 100) }},
		{"cpu_throttled_periods_total", counter, "Periods in which the kernel throttled the current incarnation.",
			kernel(func(k *api.Kernel) float64 { return float64(k.ThrottledPeriods) })},
		{"cpu_throttled_seconds_total", counter, "How long the kernel has throttled the current incarnation.",
			kernel(func(k *api.Kernel) float64 { return float64(k.ThrottledMS) / 1000 })},
		{"oom_kills_total", counter, "Kills by the kernel for want of memory in the row's cgroup.",
			kernel(func(k *api.Kernel) float64 { return float64(k.OOMKills) })},
		{"log_dropped_bytes_total", counter, "Output that could not be written to a log.",
			func(r *api.Row) []sample { return one(float64(r.LogBytesDropped)) }},
	}
}

func one(value float64) []sample { return []sample{{value: value}} }

// limit gives no series for a limit that is unset.
func limit(value float64) []sample {
	if value == 0 {
		return nil
	}
	return one(value)
}

// kernel gives no series for a row without a cgroup.
func kernel(figure func(*api.Kernel) float64) func(*api.Row) []sample {
	return func(r *api.Row) []sample {
		if r.Kernel == nil {
			return nil
		}
		return one(figure(r.Kernel))
	}
}

func statuses(r *api.Row) (samples []sample) {
	for _, status := range policy.Statuses() {
		samples = append(samples, sample{"," + label("status", string(status)), truth(status == r.Status)})
	}
	return samples
}

func restarts(r *api.Row) (samples []sample) {
	// increase() misses the first of a kind unless its series was there at 0.
	counts := map[policy.Reason]int{
		policy.ReasonExit: 0, policy.ReasonMemory: 0, policy.ReasonCPU: 0, policy.ReasonOOM: 0, policy.ReasonHealth: 0,
		policy.ReasonWatch: 0, policy.ReasonCron: 0, policy.ReasonReload: 0, policy.ReasonUser: 0, api.ReasonSpawn: 0,
	}
	maps.Copy(counts, r.RestartsByReason)
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		samples = append(samples, sample{"," + label("reason", string(reason)), float64(counts[reason])})
	}
	return samples
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// label quotes a value by the format's three escapes, which are not Go's.
func label(name, value string) string {
	if strings.ContainsAny(value, "\\\"\n") {
		value = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
	}
	return name + `="` + value + `"`
}

// Text describes rows, and whether an agent answered.
func Text(up bool, rows []api.Row) []byte {
	var out bytes.Buffer
	header := func(f family) {
		fmt.Fprintf(&out, "# HELP threepm_%s %s\n# TYPE threepm_%[1]s %[3]s\n", f.name, f.help, f.kind)
	}
	header(family{name: "up", kind: "gauge", help: "Whether the agent answered."})
	fmt.Fprintf(&out, "threepm_up %g\n", truth(up))
	labels := make([]string, len(rows))
	for i := range rows {
		labels[i] = label("name", rows[i].Name) + "," + label("namespace", rows[i].Namespace) + "," + label("id", strconv.Itoa(rows[i].ID))
	}
	for _, f := range families() {
		begin := out.Len()
		for i := range rows {
			for _, s := range f.samples(&rows[i]) {
				if out.Len() == begin { // a family without samples has no header either
					header(f)
				}
				fmt.Fprintf(&out, "threepm_%s{%s%s} %s\n", f.name, labels[i], s.label, strconv.FormatFloat(s.value, 'f', -1, 64))
			}
		}
	}
	return out.Bytes()
}
