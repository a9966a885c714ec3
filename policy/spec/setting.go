package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// A Setting describes one field of [Spec].
type Setting struct {
	Key   string // in files and JSON
	Flag  string // without dashes; empty when there is none
	Short string // the one-letter flag, if any
	Help  string

	index int
	typ   reflect.Type
}

// A Kind is the shape of a setting's value.
type Kind string

// The kinds.
const (
	KindBool     Kind = "boolean"
	KindText     Kind = "text"
	KindNumber   Kind = "number"
	KindSize     Kind = "size"
	KindDuration Kind = "time"
	KindList     Kind = "list"  // several values, or one
	KindWords    Kind = "words" // a list, or text that is split as a shell would
	KindTable    Kind = "table"
)

var settings = sync.OnceValue(func() []Setting {
	var all []Setting
	for field := range reflect.TypeFor[Spec]().Fields() {
		key := field.Tag.Get("json")
		flag := cmp.Or(field.Tag.Get("flag"), strings.ReplaceAll(key, "_", "-"))
		if flag == "-" {
			flag = ""
		}
		all = append(all, Setting{
			Key: key, Flag: flag, Short: field.Tag.Get("short"), Help: field.Tag.Get("help"),
			index: field.Index[0], typ: field.Type,
		})
	}
	return all
})

// Settings lists every setting, in the order of the reference page.
func Settings() []Setting { return slices.Clone(settings()) }

// Lookup finds the setting with the given key.
func Lookup(key string) (Setting, bool) {
	for _, setting := range settings() {
		if setting.Key == key {
			return setting, true
		}
	}
	return Setting{}, false
}

// Keys lists the key of every setting.
func Keys() []string {
	var keys []string
	for _, setting := range settings() {
		keys = append(keys, setting.Key)
	}
	return keys
}

// Nearest returns the candidate that word is most likely a slip for.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	distance := func(candidate string) int {
		d := levenshtein.ComputeDistance(word, candidate)
		if len(word) > 3 && strings.Contains(candidate, word) {
			return min(d, 2) // "max_memory" is nearer to max_memory_restart than to max_restarts
		}
		return d
	}
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

// Kind returns the shape of the setting's value.
func (s Setting) Kind() Kind {
	switch s.typ {
	case reflect.TypeFor[Size]():
		return KindSize
	case reflect.TypeFor[Duration](), reflect.TypeFor[*Duration]():
		return KindDuration
	case reflect.TypeFor[Words]():
		return KindWords
	case reflect.TypeFor[Signal]():
		return KindText
	}
	switch s.typ.Kind() {
	case reflect.Bool:
		return KindBool
	case reflect.String:
		return KindText
	case reflect.Slice:
		return KindList
	case reflect.Map, reflect.Pointer:
		return KindTable
	default:
		return KindNumber
	}
}

// Choices lists the words that the setting accepts, if it takes one of a few.
func (s Setting) Choices() []string {
	if e, ok := reflect.Zero(s.typ).Interface().(enum); ok {
		return e.choices()
	}
	return nil
}

// Text returns the setting's value in spec as a person would type it, or ""
// when it is unset. For env it gives the names alone.
func (s Setting) Text(spec *Spec) string {
	value := s.in(spec)
	if value.Kind() == reflect.Pointer && value.IsNil() {
		return ""
	}
	return fmt.Sprint(value.Interface())
}

// differs reports whether a and b disagree on the setting.
func (s Setting) differs(a, b *Spec) bool {
	x, y := s.in(a), s.in(b)
	switch x.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer:
		return !reflect.DeepEqual(x.Interface(), y.Interface())
	default:
		return !x.Equal(y)
	}
}

// in returns the setting's field of spec.
func (s Setting) in(spec *Spec) reflect.Value { return reflect.ValueOf(spec).Elem().Field(s.index) }

// Diff lists the settings on which a and b disagree.
func Diff(a, b *Spec) []Setting {
	var changed []Setting
	for _, setting := range settings() {
		if setting.differs(a, b) {
			changed = append(changed, setting)
		}
	}
	return changed
}
