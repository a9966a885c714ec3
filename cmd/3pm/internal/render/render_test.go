package render

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/api"
	"threepm/policy"
	"threepm/policy/spec"
)

func plain() Screen { return Screen{Columns: 80} }

func online(id int, name string) api.Summary {
	return api.Summary{
		ID: id, Name: name, Namespace: "default", Status: policy.Online, PID: new(4000 + id),
		UptimeMS: 65_000, CPUPercent: 12.4, MemoryBytes: 312 << 20,
	}
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain 日本 \\ \"é\"": "plain 日本 \\ \"é\"",
		"\x1b]0;title\a":    `\x1b]0;title\a`,
		"a\r\nb\t":          `a\r\nb\t`,
		"a\u202eb\u2066":    `a\u202eb\u2066`,
		"\u009b31m\x7f":     `\u009b31m\x7f`,
		"\x9b\xff":          `\x9b\xff`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestALogLineKeepsOnlyColoursAndTabs(t *testing.T) {
	got := EscapeLog("\x1b[1;31mred\x1b[0m\t\x1b[2J\x1b]0;x\a\r")
	if want := "\x1b[1;31mred\x1b[0m\t" + `\x1b[2J\x1b]0;x\a`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONIsSafeAndReadsBackTheSame(t *testing.T) {
	const text = "a&b\x1b\u009b\u202e日"
	var out bytes.Buffer
	if err := JSON(&out, text); err != nil {
		t.Fatal(err)
	}
	if want := `"a&b\u001b\u009b\u202e日"` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
	var back string
	if err := json.Unmarshal(out.Bytes(), &back); err != nil || back != text {
		t.Errorf("read back %q, %v", back, err)
	}
}

func TestWidth(t *testing.T) {
	for text, want := range map[string]int{"api": 3, "日本": 4, "e\u0301": 1, "🚀": 2, "⚠": 1, "❤\ufe0f": 2, "👩\u200d💻": 2} {
		if got := Width(text); got != want {
			t.Errorf("Width(%q) = %d, want %d", text, got, want)
		}
	}
}

func TestListAlignsWideNames(t *testing.T) {
	rows := []api.Summary{online(0, "api"), online(1, "日本語"), {ID: 12, Name: "job", Namespace: "default", Status: policy.Errored, Restarts: 15}}
	rows[0].OtherProcesses = 2
	want := `id  name    status    pid  uptime  restarts  cpu   mem
 0  api     online   4000    1m5s         0  12%  312M  +2
 1  日本語  online   4001    1m5s         0  12%  312M
12  job     errored     -       -        15    -     -
`
	if diff := cmp.Diff(want, string(plain().List(rows))); diff != "" {
		t.Error(diff)
	}
}

func TestTablesFitAndStayText(t *testing.T) {
	row := api.Row{Summary: online(9999, strings.Repeat("日", 40)), Processes: []api.Process{
		{PID: 4194304, Command: "sh \x1b[2J\n" + strings.Repeat("x", 300), Detached: true},
	}}
	row.Namespace, row.Status, row.PID, row.OtherProcesses = strings.Repeat("n", 100), policy.WaitingRestart, new(4194304), 12
	out := string(plain().Tree([]api.Row{row}))
	for line := range strings.SplitSeq(out, "\n") {
		if Width(line) > 80 || Escape(line) != line {
			t.Errorf("%d columns: %q", Width(line), line)
		}
	}
	if !strings.Contains(out, `sh \x1b[2J\nxx`) {
		t.Errorf("the command is missing from:\n%s", out)
	}
}

func TestTreeWarnsOnlyWhereAStopFallsShort(t *testing.T) {
	row := api.Row{Summary: online(0, "api"), Processes: []api.Process{
		{PID: 10, PPID: 1, Command: "sh"}, {PID: 13, PPID: 1, Command: "daemon", Detached: true},
		{PID: 12, PPID: 11, Command: "worker"}, {PID: 11, PPID: 10, Command: "node"},
	}}
	want := `
         10    0%     0B  sh
         11    0%     0B  └ node
         12    0%     0B    └ worker
         13    0%     0B  ⚠ (detached) daemon
`
	if got := string(plain().Tree([]api.Row{row})); !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant in it:%s", got, want)
	}
	row.Spec.Treekill = true
	if got := string(plain().Tree([]api.Row{row})); strings.Contains(got, "⚠") || !strings.Contains(got, "(detached) daemon") {
		t.Errorf("with treekill:\n%s", got)
	}
}

func TestShow(t *testing.T) {
	s, err := spec.Default().With(spec.Patch{"max_memory_restart": "300M", "env": map[string]any{"TOKEN": "secret"}})
	if err != nil {
		t.Fatal(err)
	}
	got := string(plain().Show([]api.Row{{
		Summary: online(0, "api"), Spec: s.View(), LastError: new("no \x1b"),
		LastExit: &api.Exit{Signal: new(9), Reason: policy.ReasonMemory},
	}}))
	words := strings.Join(strings.Fields(got), " ")
	for _, want := range []string{"last exit signal 9 (SIGKILL), stopped by the memory guard", `last error no \x1b`, "312M (limit 300M)", "env TOKEN"} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "secret") {
		t.Errorf("a value shows in:\n%s", got)
	}
}

func TestUptime(t *testing.T) {
	for ms, want := range map[int64]string{999: "0s", 59_999: "59s", 3_720_000: "1h2m", 50 * 3_600_000: "2d2h"} {
		if got := uptime(ms); got != want {
			t.Errorf("uptime(%d) = %s, want %s", ms, got, want)
		}
	}
}

func TestLinesOfTwoLogsNeverMix(t *testing.T) {
	var out bytes.Buffer
	lines := NewLines(&out, plain())
	a, b := lines.Writer("a| ", Green), lines.Writer("b| ", Red)
	for _, write := range []struct {
		to   io.Writer
		text string
	}{{a, "on"}, {a, "e\n\ntw"}, {b, "x\n"}, {a, "o\n"}} {
		if _, err := io.WriteString(write.to, write.text); err != nil {
			t.Fatal(err)
		}
	}
	if err := lines.Flush(); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff("a| one\na| \na| tw\nb| x\na| o\n", out.String()); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkList(b *testing.B) {
	rows := make([]api.Summary, 100)
	for i := range rows {
		rows[i] = online(i, "worker")
	}
	for b.Loop() {
		plain().List(rows)
	}
}
