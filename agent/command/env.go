package command

import (
	"fmt"
	"maps"

	"threepm/policy/spec"
)

// Environment lays the user's layers over each other: the caller's shell, then
// env_file as it reads now, then env.
func Environment(s *spec.Spec, shell spec.Env) (spec.Env, error) {
	const room = 16 // for what 3pm sets
	env := make(spec.Env, len(shell)+len(s.Env)+room)
	for name, value := range shell {
		if !describesCaller(name) && !s.FilterEnv.Drops(name) {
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
