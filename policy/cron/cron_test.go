package cron

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func parse(t *testing.T, text, zone string) *Schedule {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(text, location)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return s
}

const layout = "2006-01-02 15:04:05 -0700"

func at(t *testing.T, text string) time.Time {
	t.Helper()
	when, err := time.Parse(layout, text)
	if err != nil {
		t.Fatal(err)
	}
	return when
}

func TestNext(t *testing.T) {
	const friday, berlin = "2027-01-01 12:00:00 +0000", "Europe/Berlin"
	for _, tt := range []struct{ schedule, zone, from, format, want string }{
		{"*/20 * * * * *", "UTC", friday, "04:05", "00:20 00:40 01:00"},
		{" 5\t4 * * * ", "UTC", friday, "2T15:04", "2T04:05 3T04:05"},
		{"@DAILY", "Asia/Kolkata", friday, "2T15:04-0700", "2T00:00+0530 3T00:00+0530"},
		{"0 0 1 JAN,jul *", "UTC", friday, "Jan06", "Jul27 Jan28"},
		{"0 0 * * 7", "UTC", friday, "Mon2", "Sun3 Sun10"},
		{"0 0 * * 6-7,2", "UTC", friday, "Mon", "Sat Sun Tue Sat"},
		{"0 0 * * fri-SUN", "UTC", friday, "Mon", "Sat Sun Fri"},
		{"0 0 * * 1-7/2", "UTC", friday, "Mon", "Sun Mon Wed Fri"},
		{"0 0 * * 2-7/2", "UTC", friday, "Mon", "Sat Tue Thu Sat"},
		{"0 0 * * 0-7", "UTC", friday, "Mon", "Sat Sun Mon"},
		{"0 0 5 * sun", "UTC", friday, "2", "3 5 10"},
		{"0 0 29 2 *", berlin, "2095-01-01 00:00:00 +0000", "2006", "2096 2104"},
		{"0 12 * * *", berlin, "2040-12-30 00:00:00 +0000", "2T15", "30T12 31T12 1T12"},

		{"30 2 * * *", berlin, "2027-03-27 00:00:00 +0100", "2T15:04-07", "27T02:30+01 28T03:00+02 29T02:30+02"},
		{"30 2 * * *", berlin, "2027-10-30 00:00:00 +0200", "2T15:04-07", "30T02:30+02 31T02:30+02 1T02:30+01"},
		{"30 2 * * *", berlin, "2027-10-31 02:10:00 +0100", "2T15:04", "1T02:30"},
		{"0,30 2,3 * * *", berlin, "2027-03-28 00:00:00 +0100", "2T15:04", "28T03:00 28T03:30 29T02:00"},
		{"*/15 * * * *", berlin, "2027-03-28 01:30:00 +0100", "15:04", "01:45 03:00 03:15"},
		{"*/30 1-3 * * *", berlin, "2027-10-31 02:00:00 +0200", "15:04-07", "02:30+02 02:00+01 02:30+01 03:00+01"},
		{"@hourly", berlin, "2027-10-31 01:00:00 +0200", "15-07", "02+02 02+01 03+01"},
		{"@daily", "America/Sao_Paulo", "2018-11-03 12:00:00 -0300", "2T15", "4T01 5T00"},
	} {
		s, when := parse(t, tt.schedule, tt.zone), at(t, tt.from)
		var got []string
		for range strings.FieldsSeq(tt.want) {
			when = s.Next(when)
			got = append(got, when.Format(tt.format))
		}
		if got := strings.Join(got, " "); got != tt.want {
			t.Errorf("%q from %s: got %s, want %s", tt.schedule, tt.from, got, tt.want)
		}
	}
}

func TestAYearOfLookingAtTheClock(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe"} {
		for text, want := range map[string]int{"30 2 * * *": 365, "45 1 * * *": 365, "*/15 * * * *": 365 * 96} {
			s := parse(t, text, zone)
			start := time.Date(2027, 1, 1, 0, 0, 0, 0, s.zone)
			runs, served, due := 0, start, false
			for now := start; !now.After(start.AddDate(1, 0, 0)); now = now.Add(15 * time.Minute) {
				if served, due = s.Advance(served, now); due {
					runs++
				}
			}
			if runs != want {
				t.Errorf("%q in %s: %d runs, want %d", text, zone, runs, want)
			}
		}
	}
}

func TestAClockThatIsSet(t *testing.T) {
	// Each step is a reading of the clock, marked with ! if a run is due.
	for _, tt := range []struct{ name, schedule, steps string }{
		{"forward over several runs", "0 * * * *", "12:00:30 17:10:00! 17:20:00 18:00:00!"},
		{"back a moment", "* * * * *", "11:59:30 12:00:00! 11:59:58 12:00:00 12:01:00!"},
		{"back an hour, for an interval", "*/15 * * * *", "11:59:00 12:00:00! 11:01:00 11:15:00!"},
		{"back an hour, for a time of day", "0 12 * * *", "11:59:00 12:00:00! 11:01:00 12:00:00 12:01:00"},
		{"back from a wrong time", "0 12 * * *", "23:00:00 08:00:00 12:00:00!"},
	} {
		s := parse(t, tt.schedule, "UTC")
		var served time.Time
		for i, step := range strings.Fields(tt.steps) {
			clock, want := strings.CutSuffix(step, "!")
			now := at(t, "2027-01-01 "+clock+" +0000")
			if i == 0 {
				served = now
			}
			var due bool
			if served, due = s.Advance(served, now); due != want {
				t.Errorf("%s: at %s due is %t", tt.name, clock, due)
			}
		}
	}
}

func TestBadSchedules(t *testing.T) {
	for text, want := range map[string]string{
		"": "five fields", "* * *": "five fields", "* * * * * * *": "five fields", "@every 1h": "five fields",
		"@every 1h * * * *": "five fields", "TZ=UTC": "five fields", "TZ=UTC * * * * *": "tz=utc", "@reboot": "@reboot",
		"60 * * * *": "above maximum", "* * * * 8": "above maximum", "*/0 * * * *": "step", "* * * * 1-7/0": "step",
		"0 0 L * *": "from l;", "0 0 30 2 *": "never", ", * * * * *": "never", "* * * * ,": "never",
	} {
		if _, err := Parse(text, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}
