package spec

import (
	"errors"
	"path"
	"strings"
	"testing"
)

func TestBadTriggersAreRefused(t *testing.T) {
	for _, tt := range []struct{ key, value, want string }{
		{"cron_restart", "61 * * * *", "above maximum"},
		{"cron_timezone", "Europe/Berlni", "Europe/Berlin"},
		{"ignore_watch", "[a", "not a glob"},
		{"ignore_watch", "/(?!a)/", "RE2"},
		{"ignore_watch", "^(?!src)", "RE2"},
		{"watch", "src/{a", "not a glob"},
		{"watch", "!tmp", "ignore_watch"},
	} {
		s := patched(t, Patch{"name": "api", "script": "api.js", tt.key: tt.value})
		if err, ok := errors.AsType[*KeyError](s.Validate()); !ok || err.Key != tt.key || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s = %q: got %v, want an error with %q", tt.key, tt.value, err, tt.want)
		}
	}
}

func TestIgnores(t *testing.T) {
	// The app's folder is /tmp/app, and a path that ends in a slash is a folder.
	for _, tt := range []struct{ pattern, ignored, watched string }{
		{"tmp", "tmp/ a/tmp", "tmpl a.js"},
		{"tmp/", "tmp/ a/tmp/", "tmpl/"},
		{"./tmp", "tmp/", "a/tmp/"},
		{"public/img", "public/img/", "a/public/img/ public/"},
		{"*.{log,db}", "a.log x/y.db", "a.js"},
		{"logs/**", "logs/ logs/a/b", "a/logs/"},
		{"**/cache/*.js", "cache/a.js a/b/cache/a.js", "cache/a.ts"},
		{"[id]", "a/[id]/", "a/id/"},
		{"/tmp/app/data", "data/", "a/data/"},
		{"/tmp/app/data/", "data/", "a/data/"},
		{"../common/up", "../common/up/", "up/"},
		{`/(?i)\.log$/`, "a/B.LOG", "a.logs"},
		{`/^dist/`, "dist/", "a/dist/"},
		{`/\/tmp\//`, "tmp/ a/tmp/", "a.js tmp"},
		{`\.log$`, "a.log x/b.log", "a.logs catalog"},
		{`^dist`, "dist/", "a/dist/"},
		{`tmp|cache`, "tmp/ a/cache/", "a.js"},
		{`up-\d+`, "a/up-12/", "up-a/"},
		{`*\.log`, "a.log", "a.logs"},
		{`data.*`, "data.db", "database.js"},
		{`\[id\]`, "a/[id]/", "a/[id]s/"},
		{`$`, "routes/$/", "a.js"},
		{`[/\]./`, "", "a.js a/b/"},
	} {
		s := Spec{IgnoreWatch: Texts{tt.pattern}}
		ignores, err := s.Ignores()
		if err != nil {
			t.Fatal(err)
		}
		for want, paths := range map[bool]string{true: tt.ignored, false: tt.watched} {
			for entry := range strings.FieldsSeq(paths) {
				relative, folder := strings.CutSuffix(entry, "/")
				if ignores.Match(path.Join("/tmp/app", relative), relative, folder) != want {
					t.Errorf("%q ignores %s: want %t", tt.pattern, entry, want)
				}
			}
		}
	}
}
