package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const absent = "-"

type cell struct{ manager, measure string }

// results holds the samples of all rounds.
type results map[cell][]float64

func (r results) median(m manager, of measure) (float64, bool) {
	sorted := slices.Sorted(slices.Values(r[cell{m.String(), of.name}]))
	n := len(sorted)
	if n == 0 {
		return 0, false
	}
	return (sorted[(n-1)/2] + sorted[n/2]) / 2, true
}

// A target is the factor by which 3pm is to beat a peer.
type target struct {
	peer           manager
	factor         float64
	higherIsBetter bool
}

// atMost asks for at most the nth part of the peer's figure.
func atMost(nth float64, peer manager) target { return target{peer, nth, false} }

// atLeast asks for at least so many times the peer's figure.
func atLeast(times float64, peer manager) target { return target{peer, times, true} }

// advantage is the factor by which ours beats theirs.
func (t target) advantage(ours, theirs float64) float64 {
	switch {
	case ours == theirs: // also when both are zero
		return 1
	case t.higherIsBetter:
		return ours / theirs
	default:
		return theirs / ours
	}
}

// ratio words an advantage as 3pm's share of the peer's figure.
func (t target) ratio(advantage float64) string {
	switch {
	case t.higherIsBetter:
		return fmt.Sprintf("%sx %s", number(advantage), t.peer)
	case advantage <= 1 || math.IsInf(advantage, 1):
		return fmt.Sprintf("%sx %s", number(1/advantage), t.peer)
	default:
		return fmt.Sprintf("1/%s of %s", number(advantage), t.peer)
	}
}

// judge returns a measure's last three columns. A target counts as missed only
// when every one of its alternatives was measured.
func judge(m measure, samples results) (wanted, reached, verdict string) {
	var wants, ratios []string
	met := false
	ours, haveOurs := samples.median(threePM{}, m)
	for _, t := range m.targets {
		wants = append(wants, t.ratio(t.factor))
		if theirs, ok := samples.median(t.peer, m); ok && haveOurs {
			advantage := t.advantage(ours, theirs)
			ratios = append(ratios, t.ratio(advantage))
			met = met || advantage >= t.factor
		}
	}
	switch {
	case met:
		verdict = "met"
	case len(ratios) == len(wants):
		verdict = "**missed**"
	default:
		verdict = absent
	}
	return strings.Join(wants, " or "), cmp.Or(strings.Join(ratios, ", "), absent), verdict
}

// table renders the results as Markdown.
func table(managers []manager, measures []measure, samples results) string {
	header := []string{"Measure"}
	for _, m := range managers {
		header = append(header, m.String())
	}
	header = append(header, "Target", "Reached", "Verdict")
	lines := [][]string{header, slices.Repeat([]string{"---"}, len(header))}
	for _, measure := range measures {
		line := []string{measure.title}
		for _, m := range managers {
			figure := absent
			if value, ok := samples.median(m, measure); ok {
				figure = number(value)
			}
			line = append(line, figure)
		}
		wanted, reached, verdict := judge(measure, samples)
		lines = append(lines, append(line, wanted, reached, verdict))
	}
	var out strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(line, " | "))
	}
	return out.String()
}

// number keeps three significant digits, and all those before the point.
func number(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}
