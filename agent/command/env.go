package command

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"syscall"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"threepm/policy/spec"
)

// MaxConfigBytes is the size of the largest ecosystem or env file.
const MaxConfigBytes = 8 << 20

// Environment lays the user's layers over each other: the caller's shell, then
// env_file as it reads now, then env.
func Environment(s *spec.Spec, shell spec.Env) (spec.Env, error) {
	const room = 16 // for what 3pm sets
	env := make(spec.Env, len(shell)+len(s.Env)+room)
	for name, value := range shell {
		if !describesCaller(name) {
			env[name] = value
		}
	}
	if s.EnvFile != "" {
		fromFile, err := readEnvFile(s.EnvFile)
		if err != nil {
			return nil, fmt.Errorf("env_file: %w", err)
		}
		maps.Copy(env, fromFile)
	}
	maps.Copy(env, s.Env)
	return env, nil
}

// describesCaller reports whether a variable is about the calling process's own
// sockets and service, which would mislead an app.
func describesCaller(name string) bool {
	switch name {
	case "NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC", "LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", "FDSTORE",
		"INVOCATION_ID", "JOURNAL_STREAM", "NODE_CHANNEL_FD", "NODE_CHANNEL_SERIALIZATION_MODE", "NODE_UNIQUE_ID":
		return true
	}
	return false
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
	env, line := parseEnv(text)
	if env == nil {
		// The parser's own error quotes the rest of the file, secrets and all.
		return nil, fmt.Errorf("%s:%d: not a NAME=value line; mend it, or close its quote", path, line)
	}
	return env, nil
}

// parseEnv returns the variables, or nil and the first line that is wrong.
func parseEnv(text []byte) (spec.Env, int) {
	// The parser expands $NAME, which would mangle passwords. No variable can
	// hold a NUL, so that stands in for the dollar meanwhile.
	env, err := godotenv.UnmarshalBytes(bytes.ReplaceAll(text, []byte("$"), []byte{0}))
	if _, nameless := env[""]; err == nil && !nameless && bytes.IndexByte(text, 0) < 0 {
		for name, value := range env {
			env[name] = strings.ReplaceAll(value, "\x00", "$")
		}
		return env, 0
	}
	var entry []byte // the lines since the last complete entry
	first, line := 1, 0
	for next := range bytes.Lines(text) {
		line++
		entry = append(entry, next...)
		if env, err := godotenv.UnmarshalBytes(entry); err == nil && env[""] == "" && bytes.IndexByte(entry, 0) < 0 {
			entry, first = entry[:0], line+1
		} else if line-first > maxValueLines {
			break
		}
	}
	return nil, first
}

// maxValueLines bounds the search for the end of a quoted value in a bad file.
const maxValueLines = 200

// ReadText reads a config file as UTF-8, whatever byte-order mark it has.
func ReadText(r io.Reader) ([]byte, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, MaxConfigBytes+1))
	if len(text) > MaxConfigBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; split it", MaxConfigBytes>>20)
	}
	return text, err
}
