package tools

import (
	"regexp"
	"strings"

	"threepm/agent/api"
	"threepm/integration/internal/harness"
)

// testAPIPage runs docs/api.md from top to bottom: each command of a console
// block after the page's sh blocks, and then its js blocks.
func testAPIPage(r rig) {
	harness.Need(r.T, "curl", "bash")
	page := r.read("../../docs/api.md")
	setup, commands := strings.Join(blocks(page, "sh"), ""), ""
	for _, example := range strings.Split("\n"+strings.Join(blocks(page, "console"), ""), "\n$ ")[1:] {
		// A command goes on over indented lines. In its output, … stands for anything.
		parts := regexp.MustCompile(`^(.*(?:\n .*)*)((?s).*)`).FindStringSubmatch(example)
		command, want := parts[1], strings.TrimSpace(parts[2])
		got := strings.TrimSpace(r.run("bash", "-c", setup+command+"\ntrue"))
		if !regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + `$`).MatchString(got) {
			r.Errorf("$ %s\n%s\nbut the page has:\n%s", command, got, want)
		}
		commands += command
	}
	for _, route := range regexp.MustCompile(`= "(/v1/.*?)"`).FindAllStringSubmatch(r.read("../../agent/api/api.go"), -1) {
		if route[1] != api.PathYield && !strings.Contains(commands, route[1]) { // only an agent can take over
			r.Errorf("the page has no example of %s", route[1])
		}
	}
	r.installPackage()
	r.write("worker.js", "setInterval(() => {}, 1000);\n")
	for _, script := range blocks(page, "js") {
		r.write("example.mjs", script)
		got := r.run("node", "example.mjs")
		var want strings.Builder
		for _, comment := range regexp.MustCompile(`// prints: (.*\n)`).FindAllStringSubmatch(script, -1) {
			want.WriteString(comment[1])
		}
		if got != want.String() {
			r.Errorf("the script printed:\n%sbut the page has:\n%s", got, &want)
		}
	}
}

func blocks(page, language string) (texts []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		texts = append(texts, block[1])
	}
	return texts
}
