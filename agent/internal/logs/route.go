package logs

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"threepm/agent/internal/account"
	"threepm/policy/spec"
)

// Discard is the path of output that nobody wants.
const Discard = "/dev/null"

// A Route says where a row's output goes.
type Route struct {
	App        string
	ID         int
	Out, Error Destination
	// Journal sends each line to the journal as well.
	Journal bool
}

// A Destination is a file, and how it is kept.
type Destination struct {
	Path     string
	Rotation Rotation
	// chosen says that the user gave the path, which may be under the control of
	// owner, the app's user.
	chosen bool
	owner  *account.Account
}

// RouteFor returns the route of the row with the given id, in an app of so
// many rows. dir is the home's folder of logs.
func RouteFor(s *spec.Spec, dir string, id, rows int) Route {
	// Escaping, unlike replacing, gives no two names the same file.
	stem := filepath.Join(dir, strings.ReplaceAll(strings.ReplaceAll(s.Name, "%", "%25"), "/", "%2F")+"-")
	destination := func(chosen, usual string) Destination {
		d := Destination{
			Path: cmp.Or(chosen, stem+usual), chosen: chosen != "",
			Rotation: Rotation{MaxSize: int64(s.LogMaxSize), Keep: s.LogKeep, Compress: s.LogCompress},
		}
		if !d.chosen {
			d.Rotation.MaxSize = int64(cmp.Or(s.LogMaxSize, spec.HomeLogMaxSize))
		}
		if base, ok := strings.CutSuffix(d.Path, ".log"); ok && max(rows, int(s.Instances)) > 1 {
			d.Path = fmt.Sprintf("%s-%d.log", base, id)
		}
		return d
	}
	return Route{
		App: s.Name, ID: id, Journal: s.LogTarget == spec.LogToJournal,
		Out: destination(s.OutFile, "out.log"), Error: destination(s.ErrorFile, "error.log"),
	}
}

// Check makes sure that the files that the user chose can be opened.
func (r Route) Check(owner *account.Account) error {
	for _, d := range []Destination{r.Out, r.Error} {
		if d.owner = owner; d.chosen {
			if _, err := (&file{path: d.Path}).probe(&d); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Route) destination(stderr bool) *Destination {
	if stderr {
		return &r.Error
	}
	return &r.Out
}

// guard runs work, which uses the file or its folder, with no more rights than is safe.
func (d *Destination) guard(work func() error) error {
	if !d.chosen {
		return work()
	}
	return d.owner.Guard(d.Path, work)
}
