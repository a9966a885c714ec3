package logs

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"threepm/policy/spec"
)

// Discard is the path of output that nobody wants.
const Discard = "/dev/null"

// A Route says where a row's output goes.
type Route struct {
	// Paths are the files of standard output and standard error.
	Paths [2]string
}

// RouteFor returns the route of the row with the given id, in an app of so
// many rows. dir is the home's folder of logs.
func RouteFor(s *spec.Spec, dir string, id, rows int) Route {
	// Escaping, unlike replacing, gives no two names the same file.
	stem := filepath.Join(dir, strings.ReplaceAll(strings.ReplaceAll(s.Name, "%", "%25"), "/", "%2F")+"-")
	route := Route{Paths: [2]string{cmp.Or(s.OutFile, stem+"out.log"), cmp.Or(s.ErrorFile, stem+"error.log")}}
	for i, path := range route.Paths {
		if base, ok := strings.CutSuffix(path, ".log"); ok && rows > 1 {
			route.Paths[i] = fmt.Sprintf("%s-%d.log", base, id)
		}
	}
	return route
}
