package ecosystem

import (
	"errors"
	"fmt"

	"github.com/BurntSushi/toml"
)

// decodeTOML reads 3pm's own format.
func decodeTOML(text []byte) (table, error) {
	var document table
	err := toml.Unmarshal(text, &document)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, fmt.Errorf("line %d: %s", syntax.Position.Line, syntax.Message)
	}
	return document, err
}
