package logline

import (
	"encoding/binary"
	"unicode/utf8"
)

// appendEscaped appends text as the inside of a JSON string. encoding/json can
// neither append nor take a string in parts.
func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	start := 0
	for i := 0; i < len(text); {
		if len(text)-i >= 8 && allPlain(binary.LittleEndian.Uint64(text[i:])) {
			i += 8
			continue
		}
		for end := min(i+8, len(text)); i < end; {
			c, size := rune(text[i]), 1
			if c >= utf8.RuneSelf {
				c, size = utf8.DecodeRune(text[i:])
			}
			switch {
			case c == '"' || c == '\\':
				dst = append(append(dst, text[start:i]...), '\\', byte(c))
			case c < ' ':
				dst = append(append(dst, text[start:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
			case c == utf8.RuneError:
				dst = append(append(dst, text[start:i]...), `\ufffd`...)
			default:
				i += size
				continue
			}
			i += size
			start = i
		}
	}
	return append(dst, text[start:]...)
}

// allPlain reports whether eight bytes are ASCII that needs no escape. Any
// other byte has its top bit set, or gets it by a borrow.
func allPlain(word uint64) bool {
	const each = 0x0101010101010101
	control, quote, backslash := word-each*' ', (word^each*'"')-each, (word^each*'\\')-each
	return (word|control|quote|backslash)&(each*0x80) == 0
}
