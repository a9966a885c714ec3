package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"threepm/policy/spec"
)

func withEnvFile(t *testing.T, text string) *spec.Spec {
	t.Helper()
	s := &spec.Spec{EnvFile: filepath.Join(t.TempDir(), ".env")}
	if err := os.WriteFile(s.EnvFile, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func wantEnvironment(t *testing.T, s *spec.Spec, shell, want spec.Env) {
	t.Helper()
	got, err := Environment(s, shell)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string(want), map[string]string(got)); diff != "" {
		t.Errorf("environment (-want +got):\n%s", diff)
	}
}

func TestEnvironmentLayers(t *testing.T) {
	s := withEnvFile(t, "B=file\nC=file\n")
	s.Env = spec.Env{"C": "env"}
	shell := spec.Env{"A": "shell", "B": "shell", "C": "shell", "NOTIFY_SOCKET": "/run/notify", "NODE_CHANNEL_FD": "3"}
	wantEnvironment(t, s, shell, spec.Env{"A": "shell", "B": "file", "C": "env"})
}

func TestEnvFile(t *testing.T) {
	for name, tt := range map[string]struct {
		text string
		want spec.Env
	}{
		"empty":             {"", spec.Env{}},
		"no last newline":   {"A=1\nB=", spec.Env{"A": "1", "B": ""}},
		"CRLF":              {"A=1\r\n\r\nB=\"2\"\r\n", spec.Env{"A": "1", "B": "2"}},
		"byte-order mark":   {"\ufeffA=1\n", spec.Env{"A": "1"}},
		"UTF-16":            {"\xff\xfeA\x00=\x001\x00\r\x00\n\x00", spec.Env{"A": "1"}},
		"comments":          {"# note\nA=1 # note\nB=a#b\nC='a # b'\n", spec.Env{"A": "1", "B": "a#b", "C": "a # b"}},
		"only a comment":    {"A= # fill in\nB=2\n", spec.Env{"A": "", "B": "2"}},
		"export and spaces": {"export A=1\n  B = two words \n", spec.Env{"A": "1", "B": "two words"}},
		"quotes":            {`A="it's"` + "\n" + `B='say "hi"'` + "\n" + `C="a\nb"`, spec.Env{"A": "it's", "B": `say "hi"`, "C": "a\nb"}},
		"escaped quotes":    {`A="say \"hi\""`, spec.Env{"A": `say "hi"`}},
		"backslashes":       {`A="ends\\"` + "\n" + `B="C:\table"` + "\n" + `C='a\nb'`, spec.Env{"A": `ends\`, "B": `C:\table`, "C": `a\nb`}},
		"CR":                {"# note\rA=1\rB=2\r", spec.Env{"A": "1", "B": "2"}},
		"dollars":           {"A=pa$SWORD\nB=\"${A}$$\"\nC='$A'\n", spec.Env{"A": "pa$SWORD", "B": "${A}$$", "C": "$A"}},
		"equals signs":      {"URL=db://h/x?a=1&b=2==\n", spec.Env{"URL": "db://h/x?a=1&b=2=="}},
		"several lines":     {"KEY=\"one\r\ntwo\"\r\nB=2\r\n", spec.Env{"KEY": "one\ntwo", "B": "2"}},
		"not ASCII":         {"A=voilà\nB=日本\n", spec.Env{"A": "voilà", "B": "日本"}},
		"the last wins":     {"A=1\nA=2\n", spec.Env{"A": "2"}},
	} {
		t.Run(name, func(t *testing.T) { wantEnvironment(t, withEnvFile(t, tt.text), nil, tt.want) })
	}
}

func TestEnvFileErrorsGiveTheLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nnot a pair\nB=secret\n":         ".env:2:",
		"A=\"one\ntwo\"\nB=\"secret\nC=3\n":   ".env:3:",
		"A=1\nsecret":                         ".env:2:",
		"A=secret\x00\n":                      ".env:1:",
		strings.Repeat("#", MaxConfigBytes+1): "larger than 8 MiB",
	} {
		_, err := Environment(withEnvFile(t, text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: got %v, want %q and no value", text, err, want)
		}
	}
}

func FuzzParseEnv(f *testing.F) {
	f.Add("export A=\"one\\n\\\"two\" # note\nB='3'\r\nC= 4 #\n")
	f.Fuzz(func(t *testing.T, text string) {
		env, line := parseEnv(text)
		if (env == nil) != (line > 0) {
			t.Fatalf("got %v and line %d", env, line)
		}
		for name, value := range env {
			if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
				t.Fatalf("%q=%q cannot be in an environment", name, value)
			}
		}
	})
}
