// Package cron owns schedules: how they are written, and when they come round.
// It reads no clock and sets no timer.
package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// A Schedule is a set of times on the clocks of one zone.
type Schedule struct {
	// fields knows only UTC, where no hour is missing or repeated. Its times are
	// readings of the zone's clocks.
	fields *robfig.SpecSchedule
	zone   *time.Location
	// paced says that the schedule is an interval rather than times of day.
	paced bool
}

// Parse reads five fields, six with seconds first, or a word such as @daily.
func Parse(text string, zone *time.Location) (*Schedule, error) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 5 {
		words = slices.Insert(words, 0, "0")
	}
	switch {
	case len(words) == 1 && words[0][0] == '@':
	case len(words) == 6 && words[0][0] != '@':
		words[5] = sundayFirst(words[5])
	default:
		return nil, errors.New(`give five fields in quotes, such as "30 2 * * *", six with seconds first, or a word such as @daily`)
	}
	const form = robfig.Second | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow | robfig.Descriptor
	parsed, err := robfig.NewParser(form).Parse(strings.Join(words, " "))
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": strconv.")
		return nil, fmt.Errorf("%s; the fields are [second] minute hour day month weekday", cause)
	}
	fields, ok := parsed.(*robfig.SpecSchedule)
	if ok {
		fields.Location = time.UTC
	}
	if !ok || !comesRound(fields) {
		return nil, errors.New("it never comes round; check for an empty field, or a day that the month lacks")
	}
	const everyHour = 1<<24 - 1 // a bit for each
	anyMinute := len(words) > 1 && words[1][0] == '*'
	return &Schedule{fields: fields, zone: zone, paced: fields.Hour&everyHour == everyHour || anyMinute}, nil
}

func comesRound(f *robfig.SpecSchedule) bool {
	return min(f.Second, f.Minute, f.Hour, f.Dom, f.Month, f.Dow) != 0 && !f.Next(time.Unix(0, 0)).IsZero()
}

// sundayFirst respells a field of weekdays for the parser, which knows Sunday
// only as 0. In a crontab it is also 7, and may end a range: fri-sun.
func sundayFirst(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		span, step, stepped := strings.Cut(item, "/")
		from, to, _ := strings.Cut(span, "-")
		switch first := weekday(from); {
		case span == "7" || span == "7-7":
			items[i] = "0"
		case first == 7:
			items[i] = "0" + item[1:]
		case to == "7" && first >= 0, to == "sun" && first > 0:
			// End the range on Saturday, and add Sunday if the steps land on it.
			items[i] = strings.Replace(item, "-"+to, "-6", 1)
			if n, _ := strconv.Atoi(step); !stepped || n > 0 && (7-first)%n == 0 {
				items[i] += ",0"
			}
		}
	}
	return strings.Join(items, ",")
}

// weekday returns the number of a day that is given by digit or by name, or -1.
func weekday(text string) int {
	if len(text) == 1 {
		return strings.Index("01234567", text)
	}
	return slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, text)
}

// Next returns the schedule's first time after the given one.
//
// When the clocks change, an interval follows them. A time of day that they skip
// comes at the change, and one that they repeat comes only the first time.
func (s *Schedule) Next(after time.Time) time.Time {
	after = after.Truncate(time.Second).In(s.zone)
	start, _ := after.ZoneBounds()
	from := reading(after)
	if !s.paced && !start.IsZero() { // if the clocks were set back, skip what they repeat
		from = max(from, reading(start.Add(-time.Second)))
	}
	for at := after; ; { // each turn is a stretch of time with one offset
		_, offset := at.Zone()
		_, end := at.ZoneBounds()
		if !end.IsZero() && !end.After(at) { // ZoneBounds says so on the last day of some leap years
			end = at.Add(24 * time.Hour)
		}
		next := time.Unix(max(s.nextReading(from)-int64(offset), at.Unix()), 0).In(s.zone)
		if end.IsZero() || next.Before(end) {
			return next
		}
		at = end
		if s.paced {
			from = reading(at) - 1
		}
	}
}

// nextReading returns the first reading after the given one that the fields match.
func (s *Schedule) nextReading(after int64) int64 {
	// The parser looks five years ahead, and leap days can be eight apart.
	for from := time.Unix(after, 0).UTC(); ; from = from.AddDate(4, 0, 0) {
		if next := s.fields.Next(from); !next.IsZero() {
			return next.Unix()
		}
	}
}

// reading returns what the clocks of t's zone show, in seconds.
func reading(t time.Time) int64 {
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}

// Advance takes the time up to which the schedule has been served, and returns
// the new one and whether a run is due. Runs that were missed count as one.
//
// A clock that was set back repeats no run, unless that would hold an interval
// up for more than a minute, or a time of day for more than three hours.
func (s *Schedule) Advance(served, now time.Time) (_ time.Time, due bool) {
	patience := 3 * time.Hour
	if s.paced {
		patience = time.Minute
	}
	if behind := served.Sub(now); behind > 0 && behind <= patience {
		return served, false
	}
	return now, !s.Next(served).After(now)
}
