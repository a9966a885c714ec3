package logline

import (
	"strconv"
	"strings"
	"time"
)

// A token is a part of a day.js format, and Go's layout for it.
type token struct{ name, layout string }

// tokens lists a token before those that it begins with.
func tokens() [26]token {
	return [...]token{
		{"YYYY", "2006"}, {"YY", "06"},
		{"MMMM", "January"}, {"MMM", "Jan"}, {"MM", "01"}, {"M", "1"},
		{"DD", "02"}, {"D", "2"},
		{"dddd", "Monday"}, {"ddd", "Mon"}, {"dd", "Mon"}, {"d", ""},
		{"HH", "15"}, {"H", ""}, {"hh", "03"}, {"h", "3"},
		{"mm", "04"}, {"m", "4"}, {"ss", "05"}, {"s", "5"}, {"SSS", ".000"},
		{"ZZ", "-0700"}, {"Z", "-07:00"}, {"A", "PM"}, {"a", "pm"}, {"X", ""},
	}
}

// AppendStamp appends t in a format of day.js's tokens. Text in square
// brackets, and anything that is no token, stands for itself.
func AppendStamp(dst []byte, format string, t time.Time) []byte {
	known := tokens()
next:
	for format != "" {
		if rest, ok := strings.CutPrefix(format, "["); ok {
			if text, rest, closed := strings.Cut(rest, "]"); closed {
				dst, format = append(dst, text...), rest
				continue
			}
		}
		for _, token := range &known {
			if token.name[0] == format[0] && strings.HasPrefix(format, token.name) {
				dst, format = token.append(dst, t), format[len(token.name):]
				continue next
			}
		}
		dst, format = append(dst, format[0]), format[1:]
	}
	return dst
}

func (k token) append(dst []byte, t time.Time) []byte {
	start := len(dst)
	dst = t.AppendFormat(dst, k.layout)
	switch k.name { // those that Go has no exact layout for
	case "dd":
		return dst[:start+2]
	case "SSS":
		return append(dst[:start], dst[start+1:]...)
	case "d":
		return strconv.AppendInt(dst, int64(t.Weekday()), 10)
	case "H":
		return strconv.AppendInt(dst, int64(t.Hour()), 10)
	case "X":
		return strconv.AppendInt(dst, t.Unix(), 10)
	}
	return dst
}
