package logline

import (
	"encoding/json"
	"testing"
	"time"
)

func moment() time.Time { return time.Date(2026, 3, 5, 7, 8, 9, 45e6, time.FixedZone("", 5*3600+1800)) }

func TestStamp(t *testing.T) {
	for format, want := range map[string]string{
		TimeFormat:                  "2026-03-05T07:08:09",
		"YYYY-MM-DD HH:mm:ss.SSS Z": "2026-03-05 07:08:09.045 +05:30",
		"YY M D H h hh m s ZZ A a":  "26 3 5 7 7 07 8 9 +0530 AM am",
		"MMM MMMM d dd ddd dddd X":  "Mar March 4 Th Thu Thursday 1772674689",
		"[Day] D, 2006 é [":         "Day 5, 2006 é [",
	} {
		if got := string(AppendStamp(nil, format, moment())); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func line(s Style, text string, t time.Time) string {
	return string(s.AppendClosing(s.AppendText(s.AppendOpening(nil, t), []byte(text)), t))
}

func TestStyles(t *testing.T) {
	for _, c := range []struct {
		style Style
		at    time.Time
		want  string
	}{
		{Style{}, moment(), "hi"},
		{Style{Format: "HH:mm"}, moment(), "07:08: hi"},
		{Style{Format: "HH:mm"}, time.Time{}, "hi"},
		{Style{JSON: true, App: `a"b`, ID: 3}, moment(), `{"message":"hi","timestamp":"2026-03-05T01:38:09.045Z","type":"out","process_id":3,"app_name":"a\"b"}`},
		{Style{JSON: true, Format: `"HH`, Stderr: true}, moment(), `{"message":"hi","timestamp":"\"07","type":"err","process_id":0,"app_name":""}`},
		{Style{JSON: true}, time.Time{}, `{"message":"hi","timestamp":null,"type":"out","process_id":0,"app_name":""}`},
	} {
		if got := line(c.style, "hi", c.at); got != c.want+"\n" {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestWholeCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "a€": "a€", "a\xe2\x82": "a", "a\xf0\x9f\x98": "a", "a\xff": "a\xff", "\x82": "\x82"} {
		if got := string(WholeCharacters([]byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzJSONReadsBack(f *testing.F) {
	for c := range 256 {
		f.Add("0123456789" + string([]byte{byte(c)}) + "0123456€789")
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got struct{ Message string }
		if err := json.Unmarshal([]byte(line(Style{JSON: true}, text, moment())), &got); err != nil {
			t.Fatal(err)
		}
		if want := string([]rune(text)); got.Message != want {
			t.Errorf("got %q, want %q", got.Message, want)
		}
	})
}
