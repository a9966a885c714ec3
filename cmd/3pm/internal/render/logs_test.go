package render

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"threepm/agent/logline"
)

func TestStyledLinesSurviveAnySplit(t *testing.T) {
	for _, c := range []struct {
		prefix string
		style  logline.Style
		want   string
	}{
		{"a| ", logline.Style{Format: "HH:mm"}, "a| 07:08: \"€\"\n"},
		{"", logline.Style{JSON: true, Format: "HH", App: "a"}, `{"message":"\"€\"","timestamp":"07","type":"out","process_id":0,"app_name":"a"}` + "\n"},
	} {
		var out bytes.Buffer
		lines := NewLines(&out, plain())
		lines.Now = time.Date(2026, 3, 5, 7, 8, 0, 0, time.UTC)
		w := lines.StyledWriter(c.prefix, Green, c.style, false)
		for piece := range slices.Chunk([]byte("\"€\"\n\"€\""), 1) {
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		lines.EndLine()
		if err := lines.Flush(); err != nil || out.String() != c.want+c.want {
			t.Errorf("got %q (%v), want %q twice", &out, err, c.want)
		}
	}
}

func TestOlderLinesAmongObjectsBecomeObjects(t *testing.T) {
	const (
		rest = `","timestamp":null,"type":"out","process_id":0,"app_name":"a"}` + "\n"
		log  = "{old\n" + `{"message":"own"}` + "\n" + `{"message":"new` + rest + `{"message":"cut`
		want = `{"message":"{old` + rest + `{"message":"{\"message\":\"own\"}` + rest + `{"message":"new` + rest + `{"message":"{\"message\":\"cut` + rest
	)
	for _, size := range []int{1, 7, len(log)} {
		var out bytes.Buffer
		lines := NewLines(&out, plain())
		w := lines.StyledWriter("", Green, logline.Style{JSON: true, App: "a"}, true)
		for piece := range slices.Chunk([]byte(log), size) {
			if _, err := w.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		lines.EndLine()
		if err := lines.Flush(); err != nil || out.String() != want {
			t.Errorf("in pieces of %d: got %q (%v), want %q", size, &out, err, want)
		}
	}
}
