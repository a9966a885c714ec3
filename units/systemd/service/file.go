package service

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// File returns the unit file.
func (d Definition) File() (string, error) {
	if err := d.Check(); err != nil {
		return "", err
	}
	target := "multi-user.target"
	if d.User {
		target = "default.target"
	}
	return section("Unit", d.Unit()) + "\n" + section("Service", d.Service()) + "\n" +
		section("Install", []Setting{word("WantedBy", target)}), nil
}

// Check refuses what systemd would not take, however it is spelled.
func (d Definition) Check() error {
	for _, program := range []string{d.Agent, d.CLI} {
		if !utf8.ValidString(program) || strings.ContainsAny(program, `"'\`) || strings.ContainsFunc(program, unicode.IsControl) {
			return fmt.Errorf("systemd cannot run %q; move 3pm to a path without quotes, backslashes or control characters", program)
		}
	}
	if i := slices.IndexFunc(d.Env, func(entry string) bool { return !utf8.ValidString(entry) }); i >= 0 {
		name, _, _ := strings.Cut(d.Env[i], "=")
		return fmt.Errorf("systemd cannot pass on %s; give it a value that is UTF-8", name)
	}
	return nil
}

func section(name string, settings []Setting) string {
	text := fmt.Appendf(nil, "[%s]\n", name)
	for _, s := range settings {
		if s.Why != "" {
			text = fmt.Appendf(text, "# %s\n", s.Why)
		}
		text = fmt.Appendf(text, "%s=%s\n", s.Key, s.Text)
	}
	return string(text)
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = quote(w)
	}
	return strings.Join(quoted, " ")
}

// quote makes text one word of a unit file. A dollar sign stays as it is:
// systemd expands none in Environment= or in the path of a program.
func quote(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		switch {
		case c == '%':
			escaped = append(escaped, "%%"...)
		case c == '"', c == '\'', c == '\\', c < ' ', c == 0x7f:
			escaped = fmt.Appendf(escaped, `\x%02x`, c)
		default:
			escaped = append(escaped, c)
		}
	}
	if strings.Contains(text, " ") {
		return `"` + string(escaped) + `"`
	}
	return string(escaped)
}
