package tui

import (
	"bufio"
	"io"
	"unicode"
)

// A key is a character that was typed, or one of the constants.
type key rune

const (
	keyInterrupt key = 0x03 // Ctrl-C
	keyRedraw    key = 0x0c // Ctrl-L
	keyClear     key = 0x15 // Ctrl-U
	keySuspend   key = 0x1a // Ctrl-Z
	keyTab       key = '\t'
	keyEnter     key = '\r'
	keyEscape    key = 0x1b
	keyBackspace key = 0x7f
)

// Keys that come as escape sequences are negative, so that none is a character.
const (
	keyOther key = -1 - iota
	keyUp
	keyDown
	keyPageUp
	keyPageDown
	keyHome
	keyEnd
	keyPasteStart
	keyPasteEnd
)

// pasted marks a character that was not typed, and so is text and no command.
const pasted key = 1 << 30

// readKeys passes on each key until in ends.
func readKeys(in io.Reader, press func(key)) {
	reader := bufio.NewReader(in)
	for pasting := false; ; {
		k, err := readKey(reader, pasting)
		switch {
		case err != nil:
			return
		case k == keyPasteStart || k == keyPasteEnd:
			pasting = k == keyPasteStart
		case !pasting || k == keyInterrupt:
			press(k)
		case unicode.IsGraphic(rune(k)):
			press(k | pasted)
		}
	}
}

func readKey(reader *bufio.Reader, pasting bool) (key, error) {
	r, _, err := reader.ReadRune()
	switch {
	case r == '\b':
		return keyBackspace, err
	case key(r) != keyEscape || reader.Buffered() == 0 && !pasting: // a key's sequence comes in one piece
		return key(r), err
	}
	if next, err := reader.Peek(1); err != nil || next[0] != '[' && next[0] != 'O' {
		return keyEscape, err
	}
	_, _ = reader.Discard(1) // it is buffered
	for sequence := []byte(nil); ; {
		b, err := reader.ReadByte()
		sequence = append(sequence, b)
		if err != nil || b < ' ' || b >= '@' { // what is not a parameter ends it
			return keyOf(string(sequence)), err
		}
	}
}

func keyOf(sequence string) key {
	switch sequence {
	case "A":
		return keyUp
	case "B":
		return keyDown
	case "5~":
		return keyPageUp
	case "6~":
		return keyPageDown
	case "H", "1~", "7~":
		return keyHome
	case "F", "4~", "8~":
		return keyEnd
	case "200~":
		return keyPasteStart
	case "201~":
		return keyPasteEnd
	}
	return keyOther
}
