package tools

import (
	"path/filepath"
	"strings"
	"testing"

	"threepm/integration/internal/harness"
)

// installPackage installs the packed tarball in the sandbox, with no network.
func (r rig) installPackage() {
	harness.Need(r.T, "node", "npm")
	source, err := filepath.Abs(npmPackage)
	r.check(err)
	r.write("package.json", "{}")
	r.write(".npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\nloglevel=error\n")
	r.run("npm", "install", "./"+strings.TrimSpace(r.run("npm", "pack", source)))
}

func testNodeClient(r rig) {
	r.installPackage()
	r.write("client.mjs", r.read("testdata/client.mjs"))
	for _, node := range []string{"node", "node18"} {
		r.Run(node, func(t *testing.T) {
			harness.Need(t, node)
			rig{t, r.Sandbox}.run(node, "client.mjs")
		})
	}
}
