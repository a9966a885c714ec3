package ecosystem

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"threepm/agent/command"
	"threepm/policy/spec"
)

const wrapperNote = `max_memory_restart counts the whole process tree, where pm2 counted the wrapper alone; ` +
	`check that the limit is high enough`

// limitsWrapper reports whether an app with a memory limit runs under a wrapper,
// such as npm. pm2 measured only the wrapper, so there the limit never applied.
func limitsWrapper(s *spec.Spec, shell spec.Env) bool {
	if s.MaxMemoryRestart == 0 || s.LimitScope == spec.ScopeLeader {
		return false
	}
	resolved, err := command.Resolve(s, shell.With(s.Env))
	return err == nil && resolved.Wrapper
}

// mergesLogs returns pm2's default for merge_logs, on which the names of an
// app's log files depend.
func mergesLogs(s *spec.Spec) bool {
	return (s.Instances == 0 || s.Instances == spec.PerCPU) && s.ExecMode != spec.ModeCluster
}

// isUnset reports whether a value is one of the ways in which pm2's files leave
// a key out.
func isUnset(key string, value any) bool {
	setting, isSetting := spec.Lookup(key)
	switch v := value.(type) {
	case nil:
		return true
	case string:
		return v == ""
	case []any:
		return len(v) == 0
	case bool:
		return !v && (!isSetting || setting.Kind() != spec.KindBool)
	}
	return isSetting && setting.Kind() == spec.KindSize && fmt.Sprint(value) == "0"
}

// reword gives a value of pm2's the form that means the same to 3pm.
func reword(key string, value any) any {
	text, isText := value.(string)
	switch {
	case key == "env":
		return flatten(value)
	case !isText:
	case key == "args", key == "interpreter_args", key == "ignore_watch":
		return splitWords(text)
	case key == "exec_mode":
		return strings.TrimSuffix(text, "_mode")
	case key == "log_type" && text == "raw":
		return string(spec.LogText)
	}
	return value
}

// splitWords splits a text as pm2 does, which is not as a shell does: there are
// no escapes, and only the quotes around a whole word are removed.
func splitWords(text string) []string {
	var words []string
	for _, match := range regexp.MustCompile(`"([^"]*)"|'([^']*)'|([^\s"']+="[^"]*"|\S+)`).FindAllStringSubmatch(text, -1) {
		if word := match[1] + match[2] + match[3]; word != "" {
			words = append(words, word)
		}
	}
	return words
}

// flatten writes the tables, lists and nulls among variables as JSON.
func flatten(env any) any {
	variables, ok := env.(table)
	if !ok {
		return env
	}
	flat := make(table, len(variables))
	for name, value := range variables {
		flat[name] = value
		switch value.(type) {
		case nil, table, []any:
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			if encoder.Encode(value) == nil { // else the spec refuses the value
				flat[name] = strings.TrimSuffix(text.String(), "\n")
			}
		}
	}
	return flat
}
