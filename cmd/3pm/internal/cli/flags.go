package cli

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"threepm/policy/spec"
)

// headingKey is the annotation that holds the part of the help that lists a flag.
const headingKey = "heading"

// headingFrom returns the heading of the settings that start at key, if any do.
func headingFrom(key string) string {
	switch key {
	case "name":
		return "The app"
	case "exec_mode":
		return "Sockets and order"
	case "user":
		return "User and environment"
	case "max_memory_restart":
		return "Limits"
	case "restart_policy":
		return "Restarts"
	case "watch":
		return "Files and schedules"
	case "kill_signal":
		return "Stopping and readiness"
	case "out_file":
		return "Logs"
	}
	return ""
}

// addSettingFlags declares a flag for each setting that has one. Those given
// land in patch.
func addSettingFlags(flags *pflag.FlagSet, patch spec.Patch) {
	defaults := spec.Default()
	var annotations map[string][]string
	for _, setting := range spec.Settings() {
		if heading := headingFrom(setting.Key); heading != "" {
			annotations = map[string][]string{headingKey: {heading}}
		}
		if setting.Flag == "" {
			continue
		}
		flag := flags.VarPF(&settingFlag{setting: setting, patch: patch}, setting.Flag, setting.Short, setting.Help)
		flag.Annotations, flag.NoOptDefVal = annotations, bareValue(setting)
		usual := setting.Text(&defaults)
		if setting.Kind() != spec.KindBool && usual != "" && usual != "0s" {
			flag.Usage += " (default: " + usual + ")"
		}
		if flag.NoOptDefVal == "" {
			continue
		}
		usage, _, _ := strings.Cut("do not "+setting.Help, ";")
		negation := flags.VarPF(&settingFlag{setting: setting, patch: patch, negated: true}, "no-"+setting.Flag, "", usage)
		negation.Annotations, negation.NoOptDefVal = annotations, "true"
		// Help lists the one of the pair that departs from the default.
		flag.Hidden, negation.Hidden = usual == "true", usual != "true"
	}
	flags.Lookup("watch").Usage = "restart when files change in this path, or else in the app's folder"
	flags.Lookup("watch-delay").Usage += "; a bare number is seconds"
	flags.Lookup("log").Usage = "a further file that gets both streams (default: in the home's logs folder)"
}

// bareValue returns what a setting's flag means without a value, or "" if it needs one.
func bareValue(setting spec.Setting) string {
	switch {
	case setting.Key == "watch":
		return "."
	case setting.Key == "log_file", setting.Kind() == spec.KindBool:
		return "true"
	}
	return ""
}

// A settingFlag collects a flag's text. Package spec is what parses it.
type settingFlag struct {
	setting spec.Setting
	patch   spec.Patch
	negated bool
}

func (f *settingFlag) String() string { return "" }

func (f *settingFlag) Type() string {
	switch {
	case f.negated, f.setting.Kind() == spec.KindBool:
		return "bool" // the name for which pflag's help shows no value
	case bareValue(f.setting) != "":
		return "[path]"
	}
	return string(f.setting.Kind())
}

func (f *settingFlag) Set(text string) error {
	key := f.setting.Key
	switch {
	case f.Type() == "bool":
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("must be true or false")
		}
		f.patch[key] = on != f.negated
	case f.setting.Kind() == spec.KindWords:
		earlier, _ := f.patch[key].(string)
		f.patch[key] = strings.TrimLeft(earlier+" "+text, " ")
	case f.setting.Kind() == spec.KindList && text != "true" && text != "false":
		earlier, _ := f.patch[key].([]string)
		f.patch[key] = append(earlier, listItems(key, text)...)
	case key == "watch_delay" && isDigits(strings.Replace(text, ".", "", 1)):
		f.patch[key] = text + "s" // as in pm2, though the key is in milliseconds
	default:
		f.patch[key] = text
	}
	return nil
}

// listItems splits the value of a list's flag at commas and, but for names of
// apps and watched paths, at spaces. A pattern or an existing path stays whole.
func listItems(key, text string) []string {
	if key == "watch" || key == "ignore_watch" {
		isRegexp := strings.HasPrefix(text, "/") && strings.HasSuffix(text, "/")
		if _, err := os.Stat(text); err == nil || isRegexp || strings.Contains(text, "{") {
			return []string{text}
		}
	}
	items := strings.FieldsFunc(text, func(r rune) bool {
		return r == ',' || unicode.IsSpace(r) && key != "depends_on" && key != "watch"
	})
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}
