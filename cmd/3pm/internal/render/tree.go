package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"threepm/agent/api"
)

// maxIndent keeps room for the command however deep a tree is.
const maxIndent = 8

// Tree draws the list with each row's processes under it.
func (s Screen) Tree(rows []api.Row) []byte {
	summaries := make([]api.Summary, len(rows))
	for i, row := range rows {
		summaries[i] = row.Summary
	}
	var out bytes.Buffer
	listTable(summaries).draw(&out, s, func(i int) { s.drawMembers(&out, &rows[i]) })
	s.drawLegend(&out, rows...)
	return out.Bytes()
}

func (s Screen) drawMembers(out *bytes.Buffer, row *api.Row) {
	for _, member := range byDescent(row.Processes) {
		line := fmt.Sprintf("    %7d %5s %6s  ", member.PID, percent(member.CPUPercent), size(member.MemoryBytes))
		if member.depth > 0 {
			line += strings.Repeat("  ", min(member.depth, maxIndent)-1) + "└ "
		}
		var colour Colour
		switch {
		case !member.Detached:
		case stopReachesDetached(row):
			line += "(detached) "
		default:
			line, colour = line+"⚠ (detached) ", Yellow
		}
		out.WriteString(s.Paint(colour, truncate(line+Escape(member.Command), s.Columns)) + "\n")
	}
}

func (s Screen) drawLegend(out *bytes.Buffer, rows ...api.Row) {
	for i := range rows {
		if !stopReachesDetached(&rows[i]) && slices.ContainsFunc(rows[i].Processes, func(p api.Process) bool { return p.Detached }) {
			out.WriteString("\n" + s.Paint(Yellow, "⚠ left the process group: a stop will not reach it unless treekill is set") + "\n")
			return
		}
	}
}

func stopReachesDetached(row *api.Row) bool { return row.Spec.Treekill || row.Spec.CgroupEnforce }

type member struct {
	api.Process
	depth int
}

// byDescent puts each process after its parent. An orphan starts a new root.
func byDescent(processes []api.Process) []member {
	children := map[int][]api.Process{}
	pending := map[int]bool{}
	for _, p := range processes {
		children[p.PPID] = append(children[p.PPID], p)
		pending[p.PID] = true
	}
	var members []member
	var visit func(api.Process, int)
	visit = func(p api.Process, depth int) {
		if !pending[p.PID] {
			return
		}
		delete(pending, p.PID)
		members = append(members, member{p, depth})
		for _, child := range children[p.PID] {
			visit(child, depth+1)
		}
	}
	roots := slices.DeleteFunc(slices.Clone(processes), func(p api.Process) bool { return pending[p.PPID] })
	// A sweep is not atomic, so a reused pid can close a loop that has no root.
	for _, p := range slices.Concat(roots, processes) {
		visit(p, 0)
	}
	return members
}
