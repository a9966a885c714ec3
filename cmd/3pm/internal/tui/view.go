package tui

import (
	"fmt"
	"slices"
	"strings"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy"
)

// A pane is a band of the screen, with a heading.
type pane int

const (
	noPane pane = iota
	logsPane
	treePane
	chartsPane
	listPane
	paneCount
)

const (
	keyHelp = "q quit  ↑↓ move  / filter  r restart  s stop  tab zoom"
	reverse = "\x1b[7m"
)

// view draws a frame of exactly so many lines, none wider than the columns.
func (m *model) view(screen render.Screen, columns, lines int) []string {
	screen.Columns = columns
	var tree []string
	detailed := m.row != nil && m.row.ID == m.focus() // the watcher may be a row behind
	if detailed {
		tree = treeLines(screen, m.row)
	}
	heights := m.layout(max(0, lines-2), len(tree))
	frame := append([]string{m.title(screen)}, fill(m.list(screen, heights[listPane]), heights[listPane])...)
	if detailed {
		frame = slices.Concat(frame,
			fill(charts(screen, m.row, m.history, heights[chartsPane]), heights[chartsPane]),
			fill(processes(screen, m.row, tree, heights[treePane]), heights[treePane]),
			fill(m.logLines(screen, heights[logsPane]), heights[logsPane]))
	}
	frame = append(fill(frame, lines-1), m.footer(screen))
	for i, line := range frame {
		frame[i] = clip(screen, line)
	}
	return frame
}

// layout shares out lines among the panes, headings included. On a short screen
// the charts go first, then the tree, then the logs.
func (m *model) layout(room, tree int) (heights [paneCount]int) {
	if m.zoom != noPane {
		heights[m.zoom] = room
		return heights
	}
	if room < 6 {
		heights[listPane] = room
		return heights
	}
	heights[listPane] = min(1+max(1, len(m.matches)), max(3, room/3))
	if room >= 14 {
		heights[chartsPane] = min(room/4, 11)
	}
	if room >= 10 {
		heights[treePane] = min(1+max(1, tree), max(3, room/5))
	}
	heights[logsPane] = room - heights[listPane] - heights[chartsPane] - heights[treePane]
	return heights
}

func (m *model) title(screen render.Screen) string {
	title := screen.Paint(render.Bold, "3pm") + "  "
	if m.trouble != "" {
		return title + screen.Paint(render.Red, render.Escape(m.trouble))
	}
	counts := map[policy.Status]int{}
	for _, row := range m.rows {
		counts[row.Status]++
	}
	title += fmt.Sprintf("%d of %d online", counts[policy.Online], len(m.rows))
	if n := counts[policy.Errored]; n > 0 {
		title += ", " + screen.Paint(render.Red, fmt.Sprintf("%d errored", n))
	}
	if len(m.filter) > 0 {
		title += fmt.Sprintf("  /%s matches %d", render.Escape(string(m.filter)), len(m.matches))
	}
	if len(m.matches) > 0 {
		row := m.matches[m.cursor()]
		title += fmt.Sprintf("  > %d|%s", row.ID, render.Escape(row.Name))
	}
	return title
}

func (m *model) footer(screen render.Screen) string {
	switch {
	case m.asking != nil: // the name comes last, as it may be cut
		return screen.Paint(render.Yellow, "press y to "+render.Escape(m.asking.String()))
	case m.typing:
		return "/" + render.Escape(string(m.filter)) + "_  " + screen.Paint(render.Dim, "enter keeps, esc clears")
	case m.message != "":
		return render.Escape(m.message)
	}
	return screen.Paint(render.Dim, keyHelp)
}

// list scrolls no further than it takes to show the selected row.
func (m *model) list(screen render.Screen, height int) []string {
	if len(m.matches) == 0 || height == 0 {
		return nil
	}
	at := m.cursor()
	m.page = max(1, height-1)
	m.top = max(0, min(m.top, at, len(m.matches)-m.page), at-m.page+1)
	table := screen
	table.Columns -= len("> ")
	lines := splitLines(table.List(m.matches[m.top:min(m.top+m.page, len(m.matches))]))
	for i, line := range lines {
		if i == 1+at-m.top {
			lines[i] = reverse + "> " + strings.ReplaceAll(line, reset, reset+reverse)
		} else {
			lines[i] = "  " + line
		}
	}
	return lines[max(0, len(lines)-height):] // a single line is the row's, not the header's
}

// treeLines returns a row's members, and whatever is said of them.
func treeLines(screen render.Screen, row *api.Row) []string {
	const headerAndRow = 2
	if len(row.Processes) == 0 && row.LastError != nil {
		return []string{screen.Paint(render.Red, render.Escape(*row.LastError))}
	}
	return slices.DeleteFunc(splitLines(screen.Tree([]api.Row{*row}))[headerAndRow:], func(line string) bool { return line == "" })
}

func processes(screen render.Screen, row *api.Row, tree []string, height int) []string {
	label := fmt.Sprintf("processes: %d", len(row.Processes))
	if shown := height - 1; shown < len(row.Processes) {
		label += fmt.Sprintf(", the first %d shown", shown)
	}
	return append([]string{heading(screen, label, screen.Columns)}, tree...)
}

func (m *model) logLines(screen render.Screen, height int) []string {
	lines := []string{heading(screen, "logs", screen.Columns)}
	for _, line := range m.logs[max(0, len(m.logs)-max(0, height-1)):] {
		mark := "  "
		if line.stderr {
			mark = screen.Paint(render.Red, "! ")
		}
		lines = append(lines, mark+strings.ReplaceAll(render.EscapeLog(line.text), "\t", "    "))
	}
	return lines
}
