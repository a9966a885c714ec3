package packaging

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"threepm/units/systemd/service"
)

var update = flag.Bool("update", false, "write the unit files anew")

func TestUnitFilesFollowTheDefinition(t *testing.T) {
	for _, manager := range []string{"system", "user"} {
		want, err := service.Definition{User: manager == "user", Agent: "/usr/bin/3pm-agent", CLI: "/usr/bin/3pm"}.File()
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join("systemd", manager, service.Name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("%s is stale; run `go generate ./packaging` (-want +got):\n%s", path, diff)
		}
	}
}
