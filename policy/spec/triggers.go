package spec

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"threepm/policy/cron"
)

// Schedule returns cron_restart in its zone, or nil if there is none. It may
// read the host's zone files. The error is a [*KeyError].
func (s *Spec) Schedule() (*cron.Schedule, error) {
	zone := time.Local
	if s.CronTimezone != "" {
		var err error
		if zone, err = time.LoadLocation(s.CronTimezone); err != nil {
			return nil, keyErrorf("cron_timezone", "this host knows no zone %q; give a name such as Europe/Berlin or UTC, or install tzdata", s.CronTimezone)
		}
	}
	if s.CronRestart == "" {
		return nil, nil
	}
	schedule, err := cron.Parse(string(s.CronRestart), zone)
	if err != nil {
		return nil, keyErrorf("cron_restart", "%q is not a schedule: %v", s.CronRestart, err)
	}
	return schedule, nil
}

// Ignores is an app's ignore_watch, ready for matching.
type Ignores struct {
	names, paths []string // globs
	regexes      []*regexp.Regexp
}

// Ignores reads ignore_watch. The error is a [*KeyError].
func (s *Spec) Ignores() (Ignores, error) {
	// Many pm2 files have this for dot paths, which are ignored anyway. It is no glob.
	const dotPaths = `[/\]./`
	var i Ignores
	for _, text := range s.IgnoreWatch {
		if text == dotPaths || text == "" {
			continue
		}
		if source, ok := regexIn(text); ok { // /tmp/ may be meant as a path, so it is kept as both
			regex, err := regexp.Compile(source)
			if err != nil {
				return i, keyErrorf("ignore_watch", "%q: %v; use RE2 syntax, which has no lookaround, or a glob", text, err)
			}
			i.regexes = append(i.regexes, regex)
		} else if err := checkGlob(text); err != nil {
			return i, &KeyError{"ignore_watch", err}
		}
		if strings.Contains(strings.TrimSuffix(text, "/"), "/") {
			i.paths = append(i.paths, path.Clean(text))
		} else {
			i.names = append(i.names, path.Clean(text))
		}
	}
	return i, nil
}

// Match reports whether an entry is ignored, given its absolute path and its
// path from the app's folder. The folders above it are not looked at.
func (i *Ignores) Match(absolute, relative string, folder bool) bool {
	matches := func(glob, text string) bool { return glob == text || doublestar.MatchUnvalidated(glob, text) }
	for _, glob := range i.names {
		if matches(glob, path.Base(absolute)) {
			return true
		}
	}
	for _, glob := range i.paths {
		if matches(glob, relative) || path.IsAbs(glob) && matches(glob, absolute) {
			return true
		}
	}
	for _, regex := range i.regexes {
		// Expressions are often written for a longer path, with slashes around a name.
		if regex.MatchString(relative) || regex.MatchString("/"+relative) || folder && regex.MatchString("/"+relative+"/") {
			return true
		}
	}
	return false
}

func (s *Spec) validateTriggers() error {
	for _, text := range s.Watch {
		if strings.HasPrefix(text, "!") {
			return keyErrorf("watch", "%q leaves something out; put %q in ignore_watch", text, text[1:])
		}
		if err := checkGlob(text); err != nil {
			return &KeyError{"watch", err}
		}
	}
	if _, err := s.Ignores(); err != nil {
		return err
	}
	_, err := s.Schedule()
	return err
}

func checkGlob(text string) error {
	if !doublestar.ValidatePattern(text) {
		return fmt.Errorf(`%q is not a glob; close each [ and {, or put a \ before it`, text)
	}
	return nil
}

func isRegex(text string) bool { return len(text) > 2 && text[0] == '/' && text[len(text)-1] == '/' }

// regexIn returns the regular expression that a pattern is: one between slashes,
// or a bare one with a mark for which names and globs have no use.
func regexIn(text string) (source string, ok bool) {
	switch {
	case isRegex(text):
		return text[1 : len(text)-1], true
	case strings.HasPrefix(text, "*"), strings.Contains(text, "**"): // no expression has these
		return "", false
	}
	anchored := len(text) > 1 && (text[0] == '^' || strings.HasSuffix(text, "$") && !strings.HasSuffix(text, "/$"))
	marks := []string{`\.`, `\/`, `\d`, `\w`, `\s`, `\b`, `.+`, `(?`, `|`}
	return text, anchored || slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}
