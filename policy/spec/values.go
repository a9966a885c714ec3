package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"
)

// Words are arguments. Given as one text, they are split as a shell would
// split them, with nothing expanded.
type Words []string

func (w *Words) decode(value any) (err error) {
	line, isLine := value.(string)
	if isLine {
		if value, err = shellquote.Split(line); err != nil {
			return wrong(line, "a list, or words with every quote closed")
		}
	}
	*w, err = asList(value, asScalar)
	return err
}

func (w Words) String() string { return shellquote.Join(w...) }

// A Principal is a user or a group, by name or number.
type Principal string

func (p *Principal) decode(value any) error {
	if _, isBool := value.(bool); isBool {
		return wrong(value, "a name or a number")
	}
	text, err := asScalar(value)
	*p = Principal(text)
	return err
}

// A LogFile is a path, [LogInHome], or empty for none.
type LogFile string

// LogInHome is the log file that is named after the app.
const LogInHome LogFile = "true"

func (f *LogFile) decode(value any) error {
	if on, err := asBool(value); err == nil {
		if *f = ""; on {
			*f = LogInHome
		}
		return nil
	}
	path, err := asText(value)
	*f = LogFile(path)
	return err
}

// Texts are a list, or one text as a list of one.
type Texts []string

func (t *Texts) decode(value any) (err error) {
	*t, err = asList(value, asText)
	*t = slices.DeleteFunc(*t, func(text string) bool { return text == "" })
	if len(*t) == 0 {
		*t = nil
	}
	return err
}

func (t Texts) String() string { return Words(t).String() }

// decodeSwitch reads a list that may also be true, which stands for all, or false.
func (t *Texts) decodeSwitch(value any, all string) error {
	if on, err := asBool(value); err == nil {
		if value = ""; on {
			value = all
		}
	}
	return t.decode(value)
}

// Watch is paths from the app's folder.
type Watch Texts

func (w *Watch) decode(value any) error { return (*Texts)(w).decodeSwitch(value, ".") }
func (w Watch) String() string          { return Texts(w).String() }

// A Filter is parts of the names of variables to drop.
type Filter Texts

const filterAll = "*"

func (f *Filter) decode(value any) error { return (*Texts)(f).decodeSwitch(value, filterAll) }
func (f Filter) String() string          { return Texts(f).String() }

// Drops reports whether the filter drops a variable.
func (f Filter) Drops(name string) bool {
	return slices.ContainsFunc(f, func(part string) bool {
		return strings.Contains(name, part) || part == filterAll && name != "PATH" && name != "HOME"
	})
}

// A Schedule is a cron expression, or empty for none.
type Schedule string

func (s *Schedule) decode(value any) error {
	text, err := asScalar(value)
	if text == "0" || text == "false" { // pm2's ways to turn it off
		text = ""
	}
	*s = Schedule(strings.TrimSpace(text))
	return err
}

// splitText makes a list of a text with commas or spaces, as a flag gives it.
func splitText(value any) any {
	if text, ok := value.(string); ok {
		return strings.Fields(strings.ReplaceAll(text, ",", " "))
	}
	return value
}

// ExitCodes is a set of exit codes.
type ExitCodes []int

func (c *ExitCodes) decode(value any) (err error) {
	*c, err = asList(splitText(value), func(code any) (int, error) { return asInt(code, 0, 255) })
	return err
}

func (c ExitCodes) String() string { return strings.Trim(fmt.Sprint([]int(c)), "[]") }

// Env is environment variables by name.
type Env map[string]string

// ParseEnviron reads NAME=value entries, as [os.Environ] returns them.
func ParseEnviron(entries []string) Env {
	env := make(Env, len(entries))
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			env[name] = value
		}
	}
	return env
}

// With returns a copy of e with the variables of over laid over it.
func (e Env) With(over Env) Env {
	if len(e)+len(over) == 0 {
		return nil
	}
	merged := make(Env, len(e)+len(over))
	maps.Copy(merged, e)
	maps.Copy(merged, over)
	return merged
}

// Names lists the variables' names in order.
func (e Env) Names() []string {
	names := slices.AppendSeq(make([]string, 0, len(e)), maps.Keys(e))
	slices.Sort(names)
	return names
}

// String gives the names alone, so that no message shows a secret by accident.
func (e Env) String() string { return strings.Join(e.Names(), " ") }

func (e *Env) decode(value any) error {
	table, ok := value.(map[string]any)
	if !ok {
		return errors.New("must be a table of variables")
	}
	given := make(Env, len(table))
	for name, value := range table {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%q cannot be the name of a variable", name)
		}
		text, err := asScalar(value)
		if err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		given[name] = text
	}
	*e = e.With(given)
	return nil
}

// A Signal is a signal that a user names.
type Signal syscall.Signal

// ParseSignal reads SIGTERM, term or 15.
func ParseSignal(text string) (Signal, error) {
	var s Signal
	err := s.decode(text)
	return s, err
}

func (s *Signal) decode(value any) error {
	text, _ := asScalar(value)
	signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG"))
	if n, err := asInt(value, 1, 64); err == nil {
		signal = syscall.Signal(n)
	}
	if signal == 0 {
		return wrong(value, "a signal such as SIGTERM")
	}
	*s = Signal(signal)
	return nil
}

func (s Signal) String() string {
	if name := unix.SignalName(syscall.Signal(s)); name != "" {
		return name
	}
	return strconv.Itoa(int(s))
}

// MarshalJSON writes the signal's name.
func (s Signal) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

// UnmarshalJSON reads a signal's name or number.
func (s *Signal) UnmarshalJSON(data []byte) error { return unmarshal(data, s) }
