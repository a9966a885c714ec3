package ecosystem

import (
	"slices"
	"strings"

	"threepm/policy/spec"
)

// pm2's keys that act on other settings, and are none themselves.
const (
	keyPort          = "port"
	keyAppendProfile = "append_env_to_name"
	profilePrefix    = "env_"
)

// spellings lists the keys that mean a setting in pm2's formats, the one that
// wins first. Each can also be written in camelCase.
func spellings(key string) []string {
	switch key {
	case "script":
		return []string{key, "exec", "cmd", "command"}
	case "interpreter":
		return []string{"exec_interpreter", key}
	case "interpreter_args":
		return []string{"node_args", key}
	case "out_file":
		return []string{key, "out", "output", "out_log"}
	case "error_file":
		return []string{key, "error", "err", "err_file", "err_log"}
	case "log_file":
		return []string{key, "log"}
	case "merge_logs":
		return []string{key, "combine_logs"}
	case "cron_restart":
		return []string{key, "cron"}
	case "pid_file":
		return []string{key, "pid"}
	case "user":
		return []string{"uid", key}
	case "group":
		return []string{"gid", key}
	}
	return []string{key}
}

// unusedKeys are those of an app that pm2 knows and 3pm has no use for.
func unusedKeys() []string {
	return []string{
		"automation", "deep_monitoring", "disable_source_map_support", "disable_trace", "event_loop_inspector",
		"execute_command", "force", "install_url", "io", "kill_retry_time", "name_prefix", "pmx", "post_update",
		"source_map_support", "trace", "username", "v8", "vizion", "watch_options", "windows_hide", "write",
	}
}

func camelCase(key string) string {
	words := strings.Split(key, "_")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

func withCamelCase(keys []string) []string {
	var all []string
	for _, key := range keys {
		all = append(all, key, camelCase(key))
	}
	return slices.Compact(all)
}

// appKeys lists the keys that have an effect in an app of pm2's formats.
func appKeys() []string {
	keys := []string{keyPort, keyAppendProfile, keyProfiles}
	for _, key := range spec.Keys() {
		keys = append(keys, spellings(key)...)
	}
	return keys
}
