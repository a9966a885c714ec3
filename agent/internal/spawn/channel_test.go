package spawn

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// However the bytes arrive, the messages are the whole lines that are short enough.
func FuzzReadMessages(f *testing.F) {
	f.Add([]byte("\"ready\"\n"))
	f.Add([]byte("{\"a\":1}\r\n\n \"ready\" \n\"rea"))
	for _, length := range []int{maxMessage - 1, maxMessage, 2 * maxMessage} {
		f.Add([]byte(strings.Repeat("x", length) + "\n\"ready\"\n"))
		f.Add([]byte(strings.Repeat("x", length) + "\"ready\"\n"))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		var want, atOnce, byByte []string
		for line := range strings.Lines(string(sent)) {
			if strings.HasSuffix(line, "\n") && len(line) <= maxMessage {
				want = append(want, strings.TrimSpace(line))
			}
		}
		readMessages(bytes.NewReader(sent), func(line []byte) { atOnce = append(atOnce, string(line)) })
		readMessages(iotest.OneByteReader(bytes.NewReader(sent)), func(line []byte) { byByte = append(byByte, string(line)) })
		if !slices.Equal(atOnce, want) || !slices.Equal(byByte, want) {
			t.Errorf("got %q at once and %q byte by byte, want %q", atOnce, byByte, want)
		}
	})
}
