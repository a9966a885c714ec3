// Package logline owns the forms of a decorated line, stamped or JSON, which
// the agent writes to files and the CLI to its output. Nothing here allocates
// beyond the buffer that it is given.
package logline

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
	"unicode/utf8"
)

// TimeFormat is the format of the time setting.
const TimeFormat = "YYYY-MM-DDTHH:mm:ss"

const objectOpening = `{"message":"`

// A Style is how one stream's lines are decorated. The zero Style leaves them as they are.
type Style struct {
	Format string // of the time, for [AppendStamp]
	JSON   bool
	// What JSON says of a line's origin.
	App    string
	ID     int
	Stderr bool
}

// Plain reports whether the style changes nothing.
func (s *Style) Plain() bool { return s.Format == "" && !s.JSON }

// AppendOpening appends what comes before the text of a line seen at t. The
// zero t is a time that nobody knows.
func (s *Style) AppendOpening(dst []byte, t time.Time) []byte {
	switch {
	case s.JSON:
		return append(dst, objectOpening...)
	case s.Format == "" || t.IsZero():
		return dst
	}
	return append(AppendStamp(dst, s.Format, t), ": "...)
}

// AppendText appends a line's text, or a part of it that splits no character.
func (s *Style) AppendText(dst, text []byte) []byte {
	if s.JSON {
		return appendEscaped(dst, text)
	}
	return append(dst, text...)
}

// AppendClosing appends what comes after a line's text, the newline included.
func (s *Style) AppendClosing(dst []byte, t time.Time) []byte {
	if !s.JSON {
		return append(dst, '\n')
	}
	dst = append(dst, `","timestamp":`...)
	var stamp [64]byte
	switch {
	case t.IsZero():
		dst = append(dst, "null"...)
	case s.Format == "":
		dst = t.UTC().AppendFormat(dst, `"2006-01-02T15:04:05.000Z"`)
	default:
		dst = append(appendEscaped(append(dst, '"'), AppendStamp(stamp[:0], s.Format, t)), '"')
	}
	stream := `,"type":"out","process_id":`
	if s.Stderr {
		stream = `,"type":"err","process_id":`
	}
	dst = strconv.AppendInt(append(dst, stream...), int64(s.ID), 10)
	dst = appendEscaped(append(dst, `,"app_name":"`...), []byte(s.App))
	return append(dst, "\"}\n"...)
}

// IsObject reports whether a line is one of the JSON style, and not an app's own JSON.
func IsObject(line []byte) bool {
	return bytes.HasPrefix(line, []byte(objectOpening)) && bytes.Contains(line, []byte(`","process_id":`)) && json.Valid(line)
}

// WholeCharacters returns text without a last character that lacks its end.
func WholeCharacters(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}
