package tools

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// manual returns the README and the files under docs that match the patterns.
func (r rig) manual(patterns ...string) []string {
	paths := []string{readme}
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(projectRoot, "docs", pattern))
		if len(found) == 0 {
			r.Fatalf("docs has no %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func testLinksResolve(r rig) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // a colon means a URL
	for _, page := range r.manual("*.md") {
		for _, match := range link.FindAllStringSubmatch(prose(r.read(page)), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				r.Errorf("%s links to %s, which is not there", page, match[1])
			} else if anchor != "" && !slices.Contains(anchors(r.read(target)), anchor) {
				r.Errorf("%s links to #%s, but %s has no such heading", page, anchor, target)
			}
		}
	}
}

// prose returns a page without its blocks of code.
func prose(page string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, "")
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading[1], "")), " ", "-"))
	}
	return names
}

func testShownCommandsExist(r rig) {
	asked := map[string]bool{}
	for _, path := range r.manual("*.md", "examples/*") {
		for _, question := range questions(r.read(path)) {
			if key := strings.Join(question, " "); !asked[key] {
				asked[key] = true
				// A flag that exists may still want a value, so the exit status tells nothing.
				answer, err := r.Command(r.Context(), "3pm", question...).CombinedOutput()
				if len(answer) == 0 || strings.HasPrefix(string(answer), "3pm: unknown") {
					r.Errorf("%s shows what 3pm lacks: 3pm %s: %v\n%s", path, key, err, answer)
				}
			}
		}
	}
	if !asked["ls --help --tree"] || !asked["help doctor"] {
		r.Errorf("the search missed commands that the manual has; it found %v", asked)
	}
}

// questions returns, for each verb and flag that a text shows, arguments that
// make 3pm say whether it knows it, and do nothing else.
func questions(text string) (all [][]string) {
	code := regexp.MustCompile("(?s)```\\w*\n.*?```|`[^`]+`|(?m:^(?:#|//)?  +3pm [^\n]*)")
	command := regexp.MustCompile("(?m)(?:^|[$(`&|] ?|sudo |bin/|: |=\\S+ |  )3pm ([a-z]\\w*)( [^\n`|&#)>]*|$|[`)])")
	quoted := regexp.MustCompile(`'.*?'|".*?"`)
	flag := regexp.MustCompile(`^(--[a-z][\w-]*|-[a-zA-Z])`)
	for _, match := range command.FindAllStringSubmatch(strings.Join(code.FindAllString(text, -1), "\n"), -1) {
		all = append(all, []string{"help", match[1]})
		own, _, _ := strings.Cut(quoted.ReplaceAllString(match[2], ""), " -- ")
		for word := range strings.FieldsSeq(own) {
			if name := flag.FindString(word); name != "" {
				all = append(all, []string{match[1], "--help", name})
			}
		}
	}
	return all
}
