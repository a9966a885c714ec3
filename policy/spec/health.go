package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
		if h.HTTP, err = asText(value); err == nil && !strings.HasPrefix(h.HTTP, "http://") && !strings.HasPrefix(h.HTTP, "https://") {
			return wrong(value, "a URL such as http://127.0.0.1:3000/health")
		}
	case "tcp":
		if h.TCP, err = asScalar(value); err == nil && !strings.Contains(h.TCP, ":") {
			h.TCP = "127.0.0.1:" + h.TCP
		}
		if err == nil && !strings.Contains(h.TCP, "$") {
			_, err = asAddress(h.TCP)
		}
	case "exec":
		var words Words
		if h.Exec, err = asText(value); err != nil && words.decode(value) == nil {
			h.Exec, err = words.String(), nil
		}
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

func (h *Health) String() string {
	return fmt.Sprintf("%s every %s, timeout %s, failures %d", h.HTTP+h.TCP+h.Exec, h.Interval, h.Timeout, h.Failures)
}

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
