package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Health is a check of a running app. Exactly one of HTTP, TCP and Exec is set.
type Health struct {
	HTTP     string   `json:"http,omitempty"` // a URL that must answer below 400
	TCP      string   `json:"tcp,omitempty"`  // an address that must accept
	Exec     string   `json:"exec,omitempty"` // a command line that must exit 0
	Interval Duration `json:"interval"`
	Timeout  Duration `json:"timeout"`
	Failures int      `json:"failures"` // in a row, before a restart
}

func (h *Health) decode(value any) error {
	table, ok := value.(map[string]any)
	if !ok {
		return wrong(value, `a table such as { http = "http://127.0.0.1:3000/health" }`)
	}
	if *h == (Health{}) {
		*h = Health{Interval: Duration(10 * time.Second), Timeout: Duration(5 * time.Second), Failures: 3}
	}
	if table["http"] != nil || table["tcp"] != nil || table["exec"] != nil {
		h.HTTP, h.TCP, h.Exec = "", "", "" // a profile may change the kind
	}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if err := h.set(key, table[key]); err != nil {
			return &KeyError{key, err}
		}
	}
	kinds := slices.DeleteFunc([]string{h.HTTP, h.TCP, h.Exec}, func(target string) bool { return target == "" })
	switch {
	case len(kinds) != 1:
		return errors.New("needs exactly one of http, tcp and exec")
	case h.Interval == 0 || h.Timeout == 0:
		return errors.New("interval and timeout must be above 0")
	}
	return nil
}

func (h *Health) set(key string, value any) (err error) {
	switch key {
	case "http":
		h.HTTP, err = asURL(value)
	case "tcp":
		h.TCP, err = asDialAddress(value)
	case "exec":
		h.Exec, err = asCommandLine(value)
	case "interval":
		err = h.Interval.decode(value)
	case "timeout":
		err = h.Timeout.decode(value)
	case "failures":
		h.Failures, err = asInt(value, 1, 1000)
	default:
		err = fmt.Errorf("unknown key; did you mean %s?", Nearest(key, []string{"http", "tcp", "exec", "interval", "timeout", "failures"}))
	}
	return err
}

func asURL(value any) (string, error) {
	url, err := asText(value)
	if err == nil && !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		err = wrong(value, "a URL such as http://127.0.0.1:3000/health")
	}
	return url, err
}

// asDialAddress reads an address to connect to. A bare port is on loopback.
func asDialAddress(value any) (string, error) {
	address, err := asScalar(value)
	if err != nil {
		return "", err
	}
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	if strings.Contains(address, "$") { // it cannot be checked until its variables are known
		return address, nil
	}
	return asAddress(address)
}

// asCommandLine reads a command line, or a list of its words.
func asCommandLine(value any) (string, error) {
	line, err := asText(value)
	var words Words
	if err != nil && words.decode(value) == nil {
		return words.String(), nil
	}
	return line, err
}

func (h *Health) String() string {
	return fmt.Sprintf("%s every %s, timeout %s, failures %d", h.HTTP+h.TCP+h.Exec, h.Interval, h.Timeout, h.Failures)
}
