package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// JSON writes value as indented JSON that is also safe to show on a terminal.
func JSON[T any](w io.Writer, value T) error { return writeJSON(w, value, "  ") }

// JSONLine is [JSON] on one line.
func JSONLine[T any](w io.Writer, value T) error { return writeJSON(w, value, "") }

func writeJSON(w io.Writer, value any, indent string) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	safe := make([]byte, 0, plain.Len())
	for _, r := range plain.String() {
		if r != '\n' && commandsTerminal(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	_, err := w.Write(safe)
	return err
}
