package service

import (
	"regexp"
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"/usr/bin/3pm":     "/usr/bin/3pm",
		"/my apps/100%/$X": `"/my apps/100%%/$X"`,
		"A=x\nExecStop=/y": `A=x\x0aExecStop=/y`,
		`A="b" 'c' é\`:     `"A=\x22b\x22 \x27c\x27 é\x5c"`,
	} {
		if got := quote(text); got != want {
			t.Errorf("quote(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestFileRefusesWhatSystemdWould(t *testing.T) {
	for want, d := range map[string]Definition{
		"move 3pm":     {Agent: `/it's/3pm-agent`, CLI: "/3pm"},
		"THREEPM_HOME": {Agent: "/3pm-agent", CLI: "/3pm", Env: []string{"THREEPM_HOME=/\xff"}},
	} {
		if _, err := d.File(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", d, err, want)
		}
	}
}

func TestTransientNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^3pm-agent-[A-Za-z0-9-]{1,200}\.service$`)
	homes := map[string]string{}
	long := strings.Repeat("/deep", 100)
	for _, home := range []string{"/a/b", "/a-b", "/a b", "/é@%", "/", "/x" + long, "/y" + long} {
		name := TransientName(home)
		if !valid.MatchString(name) || homes[name] != "" {
			t.Errorf("%q is named %q, which is invalid or also names %q", home, name, homes[name])
		}
		homes[name] = home
	}
}
