package jlist

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"threepm/agent/api"
	"threepm/policy/spec"
)

func TestPackageVersion(t *testing.T) {
	root := fstest.MapFS{
		"package.json":          {Data: []byte(`{"version": "1.0.0"}`)},
		"app/package.json":      {Data: []byte("\ufeff" + `{"version": "2.0.0"}`)},
		"app/pipe/package.json": {Mode: fs.ModeNamedPipe},
		"app/bad/package.json":  {Data: []byte(`{`)},
	}
	for script, want := range map[string]string{
		"/server.js":         "1.0.0", // as in an image without WORKDIR
		"/app/src/server.js": "2.0.0",
		"/app/pipe/a.js":     "2.0.0",
		"/app/bad/a.js":      "N/A",
		"app/gone.js":        "N/A",
	} {
		if got := packageVersion(root, script); got != want {
			t.Errorf("%s has the version %q, want %q", script, got, want)
		}
	}
}

func TestInstancesFollowTheUsableCPUs(t *testing.T) {
	var row api.Row
	row.Spec.Instances = spec.PerCPU
	if got := detailsOf(&row, 3).Instances; got != 3 {
		t.Errorf("max is %d instances on 3 CPUs", got)
	}
}
