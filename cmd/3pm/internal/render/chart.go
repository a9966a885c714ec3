package render

import (
	"math"
	"slices"
	"strings"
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
