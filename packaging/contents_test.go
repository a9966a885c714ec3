package packaging

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestPackagesHoldTheManualAndCompletions(t *testing.T) {
	for _, tool := range []string{"dpkg-deb", "rpm"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "true" {
			t.Skipf("needs %s, which is not on PATH", tool)
		}
	}
	built := strings.Split(output(t, "./build", "--arch", "amd64", t.TempDir()), "\n")
	for zsh, listing := range map[string]string{
		"zsh/vendor-completions/_3pm": output(t, "dpkg-deb", "--contents", built[0]),
		"zsh/site-functions/_3pm":     output(t, "rpm", "--dbpath", t.TempDir(), "--query", "--list", "--package", built[1]),
	} {
		for _, file := range []string{
			"man/man1/3pm.1.gz", "man/man1/3pm-why.1.gz", "bash-completion/completions/3pm", "fish/vendor_completions.d/3pm.fish", zsh,
		} {
			if !strings.Contains(listing, "/usr/share/"+file+"\n") {
				t.Errorf("no %s in:\n%s", file, listing)
			}
		}
	}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return string(stdout)
}
