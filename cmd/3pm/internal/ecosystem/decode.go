package ecosystem

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/titanous/json5"
	"go.yaml.in/yaml/v3"
)

// decodeJSON reads JSON with comments, trailing commas, bare keys and single quotes.
func decodeJSON(text []byte, into any) error {
	// Drop each backslash that starts no escape, as JavaScript does. Many an
	// ignore_watch has a "\.", which the library would refuse.
	text = regexp.MustCompile(`(\\["'\\/bfnrtuvx0-9])|\\(.)`).ReplaceAll(text, []byte("$1$2"))
	// Without the line break, a comment on the last line would be unfinished.
	err := json5.Unmarshal(append(text, '\n'), into)
	if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
		before := bytes.TrimRight(text[:min(int(syntax.Offset), len(text))], "\n")
		return fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), err)
	}
	return err
}

func decodeYAML(text []byte, into any) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root yaml.Node
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			keepAsWritten(&root)
			return yamlError(root.Decode(into))
		case err != nil:
			return fmt.Errorf("%w; look for a tab, a no-break space or a value that needs quotes", yamlError(err))
		case next.Content[0].ShortTag() == "!!null": // a stray ---
		case !root.IsZero():
			return fmt.Errorf("line %d: a second document begins; put all the apps in one list", next.Line)
		default:
			root = next
		}
	}
}

// keepAsWritten makes text of keys, and of the values that YAML would change on
// their way to a variable: the version 1.10, the code 0123, a date.
func keepAsWritten(node *yaml.Node) {
	for i, child := range node.Content {
		keepAsWritten(child)
		switch tag := child.ShortTag(); {
		case child.Kind != yaml.ScalarNode, tag == "!!merge":
		case node.Kind == yaml.MappingNode && i%2 == 0, tag == "!!timestamp":
			child.Tag = "!!str"
		case tag == "!!int", tag == "!!float":
			if n, err := strconv.ParseFloat(child.Value, 64); err != nil || strconv.FormatFloat(n, 'f', -1, 64) != child.Value {
				child.Tag = "!!str"
			}
		}
	}
}

func yamlError(err error) error {
	if err == nil {
		return nil
	}
	if several, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(several.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// decodeTOML reads 3pm's own format.
func decodeTOML(text []byte) (table, error) {
	var document table
	err := toml.Unmarshal(quoteDecimals(text), &document)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, fmt.Errorf("line %d: %s", syntax.Position.Line, syntax.Message)
	}
	return document, err
}

// quoteDecimals makes text of TOML's decimals, or the version 3.10
// would reach an app as 3.1. Settings that want a number take it as text too.
func quoteDecimals(text []byte) []byte {
	const (
		str     = `"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'`
		comment = `#[^\n]*`
		word    = `[\w.:+-]+`
	)
	if !regexp.MustCompile(`\.\d`).Match(text) { // much faster than telling tokens apart
		return text
	}
	decimal := regexp.MustCompile(`^[+-]?(0|[1-9]\d*)\.\d+$`)
	return regexp.MustCompile(`(?s)`+str+`|`+comment+`|`+word).ReplaceAllFunc(text, func(token []byte) []byte {
		return decimal.ReplaceAll(token, []byte(`"$0"`))
	})
}
