package render

import (
	"bytes"
	"strings"
)

type column struct {
	title   string
	right   bool // aligned to the right, as numbers are
	elastic bool // may be cut to fit the screen
}

type cell struct {
	text   string
	colour Colour
}

// A table is aligned columns. A column that is empty in every row is left out.
type table struct {
	columns []column
	rows    [][]cell
}

const (
	gap      = 2
	minWidth = 6 // of an elastic column
)

func (t *table) add(cells ...cell) {
	for i := range cells {
		cells[i].text = Escape(cells[i].text)
	}
	t.rows = append(t.rows, cells)
}

// widths returns each column's width, the widest elastic one giving way first.
func (t *table) widths(room int) []int {
	widths := make([]int, len(t.columns))
	excess := -gap - room // the last column has no gap after it
	for i, column := range t.columns {
		for _, row := range t.rows {
			widths[i] = max(widths[i], Width(row[i].text))
		}
		if widths[i] > 0 || len(t.rows) == 0 {
			widths[i] = min(max(widths[i], Width(column.title)), max(room, minWidth))
		}
		if widths[i] > 0 {
			excess += widths[i] + gap
		}
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, column := range t.columns {
			if column.elastic && widths[i] > minWidth && (widest < 0 || widths[i] >= widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

// draw writes the table, calling below, if there is one, after each row.
func (t *table) draw(out *bytes.Buffer, screen Screen, below func(row int)) {
	widths := t.widths(screen.Columns)
	header := make([]cell, len(t.columns))
	for i, column := range t.columns {
		header[i] = cell{column.title, Bold}
	}
	t.drawRow(out, screen, widths, header)
	for i, row := range t.rows {
		t.drawRow(out, screen, widths, row)
		if below != nil {
			below(i)
		}
	}
}

func (t *table) drawRow(out *bytes.Buffer, screen Screen, widths []int, row []cell) {
	owed := 0 // spaces are written only before text, so that no line ends in any
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		text := truncate(cell.text, widths[i])
		padding := widths[i] - Width(text)
		if t.columns[i].right {
			owed, padding = owed+padding, 0
		}
		if text != "" {
			out.WriteString(strings.Repeat(" ", owed))
			out.WriteString(screen.Paint(cell.colour, text))
			owed = 0
		}
		owed += padding + gap
	}
	out.WriteByte('\n')
}
