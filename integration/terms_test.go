package integration

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var termPattern = regexp.MustCompile(`^([\w.]+)(:=|!=|[=<>~])(.*)$`)

// judge returns the first term that does not hold for a JSON document.
func judge(document string, terms []string, setenv func(name, value string)) error {
	var root any
	if err := json.Unmarshal([]byte(document), &root); err != nil {
		return fmt.Errorf("not one JSON value: %w", err)
	}
	for _, term := range terms {
		parts := termPattern.FindStringSubmatch(term)
		if parts == nil {
			return fmt.Errorf("%q is not a term", term)
		}
		path, operator, operand := parts[1], parts[2], parts[3]
		if operator == ":=" {
			path, operand = operand, path
		}
		got, err := lookup(root, path)
		if err != nil {
			return err
		}
		if operator == ":=" {
			setenv(operand, got)
		} else if !holds(got, operator, operand) {
			return fmt.Errorf("%s is %s, want %s", path, got, term)
		}
	}
	return nil
}

func lookup(value any, path string) (string, error) {
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[key]
		case []any:
			if key == "length" {
				value, found = len(parent), true
			} else if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			return "", fmt.Errorf("%s: there is no %s", path, key)
		}
	}
	if text, ok := value.(string); ok {
		return text, nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func holds(got, operator, operand string) bool {
	switch operator {
	case "=":
		return got == operand
	case "!=":
		return got != operand
	case "~":
		return regexp.MustCompile(operand).MatchString(got)
	}
	digits, inMiB := strings.CutSuffix(operand, "M")
	bound, boundErr := strconv.ParseFloat(digits, 64)
	if inMiB {
		bound *= 1 << 20
	}
	n, err := strconv.ParseFloat(got, 64)
	return err == nil && boundErr == nil && (operator == ">" && n > bound || operator == "<" && n < bound)
}

// A term that always held would make every script pass.
func TestTerms(t *testing.T) {
	const document = `{"status": "waiting restart", "pid": null, "bytes": 3145728, "list": [{"ok": true}, 2]}`
	for term, want := range map[string]bool{
		"status=waiting restart": true, "status=waiting": false, "status~^wait": true, "status~^restart": false,
		"pid=null": true, "pid!=null": false, "pid<1": false, "absent!=1": false, "absent=null": false,
		"bytes=3145728": true, "bytes>2M": true, "bytes>3M": false, "bytes<3M": false, "bytes<4M": true, "bytes>x": false,
		"list.length=2": true, "list.0.ok=true": true, "list.2=2": false, `list=[{"ok":true},2]`: true, "status": false,
	} {
		if err := judge(document, []string{term}, nil); (err == nil) != want {
			t.Errorf("%s: got %v, want it to hold: %t", term, err, want)
		}
	}
}
