package render

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"threepm/agent/api"
)

// CPUFloor is the least scale of a CPU chart, in percent, so that an idle app looks idle.
const CPUFloor = 10

// Chart draws values, oldest first, as bars in height lines of width columns,
// top line first. A column shows the peak of the values that fall in it; a zero
// is a gap. The scale runs from zero to the limit, the peak or floor, whichever
// is highest, and a limit above zero is drawn as a dotted line behind the bars.
// With a height of 1 it is a sparkline.
func Chart[T int64 | float64](values []T, limit, floor T, width, height int) []string {
	if width < 1 || height < 1 {
		return nil
	}
	const eighths = 8
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	peaks := resample(values, width)
	top := float64(max(limit, floor, slices.Max(peaks)))
	level := func(value T) int { // in eighths of a line
		if value <= 0 {
			return 0
		}
		return int(math.Ceil(float64(value) / top * float64(height*eighths)))
	}
	lines := make([]string, height)
	for i := range lines {
		base := (height - 1 - i) * eighths
		var line strings.Builder
		for _, peak := range peaks {
			fill := min(max(level(peak)-base, 0), eighths)
			if at := level(limit) - base; fill == 0 && at > 0 && at <= eighths {
				line.WriteRune('┄')
			} else {
				line.WriteRune(blocks[fill])
			}
		}
		lines[i] = line.String()
	}
	return lines
}

// resample fits values to width columns. Fewer stand at the right, where now is.
func resample[T int64 | float64](values []T, width int) []T {
	peaks := make([]T, width)
	if len(values) <= width {
		copy(peaks[width-len(values):], values)
		return peaks
	}
	for i := range peaks {
		peaks[i] = slices.Max(values[i*len(values)/width : (i+1)*len(values)/width])
	}
	return peaks
}

// drawHistory charts a row's memory and CPU against their limits.
func (s Screen) drawHistory(out *bytes.Buffer, row *api.Row, history api.History) {
	if len(history.MemoryBytes) == 0 || slices.Max(history.MemoryBytes) == 0 {
		return
	}
	memory, cpu := "memory: peak "+size(slices.Max(history.MemoryBytes)), "cpu: peak "+percent(slices.Max(history.CPUPercent))
	if limit := row.Spec.MaxMemoryRestart; limit > 0 {
		memory += ", limit " + limit.Rounded()
	}
	if left := history.TimeLeftMS; left != nil {
		memory += ", growing steadily: about " + uptime(max(*left, 1000)) + " left"
	}
	if limit := row.Spec.MaxCPUPercent; limit > 0 {
		cpu += fmt.Sprintf(", limit %s%%", limit)
	}
	const indent, axis, widest, height = "  ", "  │", 72, 4
	width := min(s.Columns-Width(axis), widest, len(history.MemoryBytes))
	draw := func(caption string, lines []string) {
		out.WriteString(indent + caption + "\n")
		for _, line := range lines {
			out.WriteString(axis + strings.TrimRight(line, " ") + "\n")
		}
	}
	span := history.StepMS * int64(len(history.MemoryBytes))
	fmt.Fprintf(out, "%s (the last %s)\n", s.Paint(Bold, "history"), lifetime(span))
	draw(memory, Chart(history.MemoryBytes, int64(row.Spec.MaxMemoryRestart), 0, width, height))
	if slices.Max(history.CPUPercent) > 0 {
		draw(cpu, Chart(history.CPUPercent, float64(row.Spec.MaxCPUPercent), CPUFloor, width, height))
	} else {
		draw(cpu, nil)
	}
}
