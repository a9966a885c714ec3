package spec

import (
	"encoding/json"
	"fmt"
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
	path, err := asText(switchText(value, string(LogInHome)))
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

// switchText is for settings that may also be true or false. It turns true into
// the given text and false into none, and leaves any other value as it is.
func switchText(value any, whenTrue string) any {
	switch on, err := asBool(value); {
	case err != nil:
		return value
	case on:
		return whenTrue
	default:
		return ""
	}
}

// Watch is paths from the app's folder.
type Watch Texts

func (w *Watch) decode(value any) error { return (*Texts)(w).decode(switchText(value, ".")) }
func (w Watch) String() string          { return Texts(w).String() }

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

// Addresses are TCP addresses as host:port. An empty host is every interface.
type Addresses []string

func (a *Addresses) decode(value any) (err error) {
	*a, err = asList(splitText(value), asAddress)
	return err
}

func (a Addresses) String() string { return strings.Join(a, " ") }

func asAddress(value any) (string, error) {
	address, _ := asScalar(value)
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	last := strings.LastIndexByte(address, ':')
	host := address[:last]
	bare := strings.Contains(host, ":") && !strings.HasPrefix(host, "[") // an IPv6 address needs brackets
	if port, err := strconv.ParseUint(address[last+1:], 10, 16); err != nil || port == 0 || bare || strings.Contains(host, "/") {
		return "", wrong(value, "a port, or an address such as 127.0.0.1:8000")
	}
	return address, nil
}
