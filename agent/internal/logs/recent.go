package logs

import "strings"

const (
	// Enough for an error, its stack and its properties.
	tailBytes = 3072
	tailLines = 30
)

// recent is the end of an incarnation's standard error. It is kept in memory
// because the file may be shared, decorated or /dev/null.
type recent struct {
	text []byte
	cut  bool // there was more
}

func (r *recent) add(batch []byte) {
	if excess := len(r.text) + len(batch) - tailBytes; excess > 0 {
		old := min(excess, len(r.text))
		r.text, batch, r.cut = append(r.text[:0], r.text[old:]...), batch[excess-old:], true
	}
	r.text = append(r.text, batch...)
}

func (r *recent) lines() []string {
	lines := strings.FieldsFunc(string(r.text), func(c rune) bool { return c == '\n' || c == '\r' })
	if r.cut && len(lines) > 1 {
		lines = lines[1:] // it lacks its beginning
	}
	return lines[max(0, len(lines)-tailLines):]
}
