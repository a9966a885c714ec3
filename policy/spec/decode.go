package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A decoder is a setting's type that reads its own values.
type decoder interface{ decode(value any) error }

// An enum is a setting's type that takes one of a few words.
type enum interface{ choices() []string }

// decode stores a [Patch] value in a field.
func decode(field reflect.Value, value any) error {
	if field.Kind() == reflect.Pointer {
		// Other copies of the spec share what the field points at.
		fresh := reflect.New(field.Type().Elem())
		if !field.IsNil() {
			fresh.Elem().Set(field.Elem())
		}
		field.Set(fresh)
		return decode(fresh.Elem(), value)
	}
	var err error
	switch target := field.Addr().Interface().(type) {
	case decoder:
		err = target.decode(value)
	case enum:
		word, _ := value.(string)
		if !slices.Contains(target.choices(), word) {
			return wrong(value, "one of "+strings.Join(target.choices(), ", "))
		}
		field.SetString(word)
	case *string:
		*target, err = asText(value)
	case *bool:
		*target, err = asBool(value)
	case *int:
		if value == "Infinity" || value == math.Inf(1) { // how JavaScript says "no limit"
			value = math.MaxInt32
		}
		*target, err = asInt(value, 0, math.MaxInt32)
	default:
		panic(fmt.Sprintf("spec: no decoder for %T", target))
	}
	return err
}

// unmarshal lets a decoder read its own JSON form.
func unmarshal(data []byte, target decoder) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil || value == nil {
		return err
	}
	return target.decode(value)
}

// wrong returns the error for a value that is not what a setting wants.
func wrong(value any, want string) error {
	got := fmt.Sprint(value)
	switch reflect.ValueOf(value).Kind() {
	case reflect.String:
		got = strconv.Quote(got)
	case reflect.Slice:
		got = "a list"
	case reflect.Map:
		got = "a table"
	case reflect.Struct: // the only one that a file can hold
		got = "a date or time"
	case reflect.Invalid:
		got = "null"
	default:
	}
	return fmt.Errorf("must be %s, not %s", want, got)
}

func asText(value any) (string, error) {
	text, ok := value.(string)
	if !ok {
		return "", wrong(value, "text in quotes")
	}
	if strings.ContainsRune(text, 0) {
		return "", errors.New("must not contain a NUL byte")
	}
	return text, nil
}

// asScalar is asText for places where people also write numbers and booleans.
func asScalar(value any) (string, error) {
	switch v := value.(type) {
	case bool, int, int64, uint64:
		return fmt.Sprint(v), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	}
	return asText(value)
}

func asBool(value any) (bool, error) {
	switch value {
	case true, "true":
		return true, nil
	case false, "false":
		return false, nil
	}
	return false, wrong(value, "true or false")
}

// asNumber reads a finite number, which flags and many files give as text.
func asNumber(value any) (float64, bool) {
	text, _ := asScalar(value)
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func asInt(value any, least, most int) (int, error) {
	n, ok := asNumber(value)
	if !ok || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
		return 0, wrong(value, fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return int(n), nil
}

// asList reads a list, or one value as a list of one. An empty list is nil.
func asList[T any](value any, item func(any) (T, error)) ([]T, error) {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice {
		list = reflect.ValueOf([]any{value})
	}
	var items []T
	for i := range list.Len() {
		next, err := item(list.Index(i).Interface())
		if err != nil {
			return nil, err
		}
		items = append(items, next)
	}
	return items, nil
}
