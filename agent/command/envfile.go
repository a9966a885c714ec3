package command

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"threepm/policy/spec"
)

// MaxConfigBytes is the size of the largest ecosystem or env file.
const MaxConfigBytes = 8 << 20

// ReadText reads a config file as UTF-8, whatever byte-order mark it has.
func ReadText(r io.Reader) ([]byte, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxConfigBytes+1))
	if len(text) > MaxConfigBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; split it", MaxConfigBytes>>20)
	}
	return text, err
}

func readEnvFile(path string) (spec.Env, error) {
	// A pipe that nobody writes to would hold up the spawn for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	env, line := parseEnv(string(text))
	if env == nil { // the line itself may hold a secret
		return nil, fmt.Errorf("%s:%d: not a NAME=value line; mend it, or close its quote", path, line)
	}
	return env, nil
}

// parseEnv returns the variables, or nil and the first line that is wrong.
// Nothing is expanded: the libraries that do so mangle passwords.
func parseEnv(text string) (spec.Env, int) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	env := spec.Env{}
	for rest := text; ; {
		switch rest = strings.TrimLeft(rest, " \t\n\u00a0"); {
		case rest == "":
			return env, 0
		case rest[0] == '#':
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		name, after, _ := strings.Cut(rest, "=")
		name = strings.Trim(strings.TrimPrefix(name, "export "), " \t")
		value, after, ok := cutValue(after)
		if !ok || name == "" || name == rest || strings.ContainsAny(name, " \t\n\"'\x00") || strings.ContainsRune(value, 0) {
			return nil, 1 + strings.Count(text[:len(text)-len(rest)], "\n")
		}
		env[name], rest = value, after
	}
}

// cutValue reads what follows an equals sign, up to the end of its last line.
func cutValue(text string) (value, rest string, ok bool) {
	quoted := strings.TrimLeft(text, " \t")
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		value, rest, _ = strings.Cut(text, "\n")
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.Trim(value, " \t"), rest, true
	}
	const escapes, meanings = `nr"\$`, "\n\r\"\\$"
	var unquoted strings.Builder
	for quote, i := quoted[0], 1; i < len(quoted); i++ {
		c := quoted[i]
		if c == quote {
			trailer, rest, _ := strings.Cut(quoted[i+1:], "\n")
			trailer = strings.TrimSpace(trailer)
			return unquoted.String(), rest, trailer == "" || trailer[0] == '#'
		}
		if c == '\\' && quote == '"' && i+1 < len(quoted) {
			if at := strings.IndexByte(escapes, quoted[i+1]); at >= 0 {
				c, i = meanings[at], i+1
			}
		}
		unquoted.WriteByte(c)
	}
	return "", "", false
}
