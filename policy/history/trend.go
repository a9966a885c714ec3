package history

import (
	"time"
)

// TimeLeft returns how long memory has until it passes the limit, if it has been
// growing steadily. The points must be of one incarnation.
func TimeLeft(points []Point, step time.Duration, limit int64) (time.Duration, bool) {
	const leastPoints, leastFit = 6, 0.9
	points = points[len(points)/4:] // every program grows as it starts
	if len(points) < leastPoints || limit == 0 {
		return 0, false
	}
	// A least-squares line: its slope is sxy/sxx, and its R² is sxy²/(sxx·syy).
	var meanY, sxx, sxy, syy float64
	for _, p := range points {
		meanY += float64(p.MemoryBytes) / float64(len(points))
	}
	for i, p := range points {
		x, y := float64(i)-float64(len(points)-1)/2, float64(p.MemoryBytes)-meanY
		sxx, sxy, syy = sxx+x*x, sxy+x*y, syy+y*y
	}
	if sxy <= 0 || sxy*sxy < leastFit*sxx*syy {
		return 0, false
	}
	const horizon = 30 * 24 * time.Hour // past this, an hour says nothing
	left := max(0, float64(limit-points[len(points)-1].MemoryBytes)) / (sxy / sxx) * float64(step)
	return time.Duration(min(left, float64(horizon))), left < float64(horizon)
}
