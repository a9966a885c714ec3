package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/render"
	"threepm/cmd/3pm/internal/tail"
)

const hostile = "日本語👩‍👩‍👧\x1b]0;title\a\x1b[2J\x1b[31m\r\t\u202e\xff\u009b"

func modelOf(rows int) *model {
	var r report
	for id := range rows {
		r.rows = append(r.rows, api.Summary{ID: id, Name: fmt.Sprint("app", id), Namespace: "default", Status: "online"})
	}
	m := new(model)
	m.learn(r)
	return m
}

// typeIn returns the orders that the input confirms.
func typeIn(m *model, input string) (orders []string) {
	readKeys(strings.NewReader(input), func(k key) {
		if o, _ := m.press(k); o != nil {
			orders = append(orders, o.String())
		}
	})
	return orders
}

func TestEveryFrameFitsAndCommandsNothing(t *testing.T) {
	m, long := modelOf(30), strings.Repeat(hostile, 5)
	m.rows[0].Name = long
	m.row = &api.Row{Summary: m.rows[0], Processes: []api.Process{{PID: 7, Command: long}, {PID: 8, PPID: 7, Detached: true}}}
	m.history = api.History{StepMS: 1000, MemoryBytes: []int64{1, 5}, CPUPercent: []float64{0, 300}}
	m.logs, m.message = []logLine{{long, false}, {long, true}}, long
	m.match()
	colours := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for m.zoom = range paneCount {
		for _, columns := range []int{1, 2, 3, 20, 79, 80} {
			for lines := 1; lines <= 25; lines++ {
				frame := m.view(render.Screen{Colour: true}, columns, lines)
				if len(frame) != lines {
					t.Fatalf("%dx%d: %d lines", columns, lines, len(frame))
				}
				for _, line := range frame {
					if text := colours.ReplaceAllString(line, ""); render.Width(text) > columns || strings.ContainsFunc(text, unicode.IsControl) {
						t.Fatalf("%dx%d: %q", columns, lines, line)
					}
				}
			}
		}
	}
}

func TestKeys(t *testing.T) {
	for input, want := range map[string][]string{
		"jjkry":                            {"restart 1|app1"},
		"\x1b[B\x1bOBsy":                   {"stop 2|app2"},
		"Gjsygksy":                         {"stop 29|app29", "stop 0|app0"},
		"snyr\ry":                          nil,
		"/APP2x\x7f\rjry":                  {"restart 20|app20"},
		"/app17\r\x1bry":                   {"restart 17|app17"},
		"/none\rsy":                        nil,
		"\x1b[200~system\r\x1b[201~":       nil,
		"s\x1b[200~yes\x1b[201~":           nil,
		"/\x1b[200~app9\r\x1b[201~\rsy":    {"stop 9|app9"},
		"\x1b[1;5s\x1b[15~\x1b[Z\xff\x00y": nil,
	} {
		if got := typeIn(modelOf(30), input); !slices.Equal(got, want) {
			t.Errorf("%q ordered %q, want %q", input, got, want)
		}
	}
}

func TestTheSelectionFollowsItsRow(t *testing.T) {
	m := modelOf(5)
	rows := m.rows
	typeIn(m, "jj")
	m.learn(report{trouble: "no agent"})
	if m.learn(report{rows: rows[1:]}); m.focus() != 2 {
		t.Errorf("the selection moved to %d", m.focus())
	}
	typeIn(m, "s")
	m.learn(report{rows: rows[3:]})
	if orders := typeIn(m, "y"); orders != nil {
		t.Errorf("a yes for a row that has gone ordered %q", orders)
	}
}

func TestLogsAreBounded(t *testing.T) {
	l := new(logs)
	out, errs := &stream{logs: l}, &stream{logs: l, stderr: true}
	fmt.Fprint(out, strings.Repeat("old\n", 3*keptLines), "par")
	fmt.Fprint(out, "t", strings.Repeat("x", 3*keptBytes))
	fmt.Fprint(errs, "oops\n")
	want := []logLine{{"old", false}, {"part" + strings.Repeat("x", keptBytes-4), false}, {"oops", true}}
	if len(l.lines) != keptLines || !slices.Equal(l.lines[keptLines-3:], want) {
		t.Errorf("%d lines, ending in %v", len(l.lines), l.lines[len(l.lines)-3:])
	}
}

func TestAFloodIsSkippedToItsEnd(t *testing.T) {
	source := tail.Source{Path: filepath.Join(t.TempDir(), "out.log")}
	l := new(logs)
	l.follow(source, source)
	defer l.close()
	if err := os.WriteFile(source.Path, []byte(strings.Repeat("flood\n", floodBytes)+"last words\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	l.poll()
	if last, taken := l.lines[len(l.lines)-1].text, l.streams[0].taken; last != "last words" || taken > floodBytes {
		t.Errorf("read %d bytes, up to %q", taken, last)
	}
}
