package manpages

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestPagesReadAsTheHelpDoes(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs groff, which is not on PATH")
	}
	dir := t.TempDir()
	if err := WriteAll(dir); err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob(filepath.Join(dir, "*.1"))
	var warnings strings.Builder
	groff := exec.CommandContext(t.Context(), "groff", append([]string{"-man", "-Tutf8", "-ww", "-P-cbou"}, pages...)...)
	groff.Stderr = &warnings
	shown, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Errorf("groff: %v\n%s", err, &warnings)
	}
	for _, want := range []string{"3pm-why(1)", "3pm why api --json | jq -r '.[-1].cause'", "--max-memory-restart size", "-n, --name"} {
		if !strings.Contains(string(shown), want) {
			t.Errorf("no page has %q", want)
		}
	}
}
