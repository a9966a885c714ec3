package logs

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"threepm/agent/account"
	"threepm/agent/logline"
	"threepm/policy/spec"
)

// Discard is the path of output that nobody wants.
const Discard = "/dev/null"

// A Route says where a row's output goes.
type Route struct {
	App        string
	ID         int
	Out, Error Destination
	// Both gets the two streams in addition. Its path is [Discard] if there is no such file.
	Both Destination
	// Journal sends each line to the journal as well.
	Journal bool

	format   string // of the time before each line
	json     bool
	disabled bool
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
	stem := filepath.Join(dir, strings.ReplaceAll(strings.ReplaceAll(s.Name, "%", "%25"), "/", "%2F"))
	destination := func(chosen, usual string) Destination {
		if s.DisableLogs {
			chosen = Discard
		}
		d := Destination{
			Path: cmp.Or(chosen, stem+usual), chosen: chosen != "",
			Rotation: Rotation{MaxSize: int64(s.LogMaxSize), Keep: s.LogKeep, Compress: s.LogCompress},
		}
		if !d.chosen {
			d.Rotation.MaxSize = int64(cmp.Or(s.LogMaxSize, spec.HomeLogMaxSize))
		}
		if base, ok := strings.CutSuffix(d.Path, ".log"); ok && !s.MergeLogs && max(rows, int(s.Instances)) > 1 {
			d.Path = fmt.Sprintf("%s-%d.log", base, id)
		}
		return d
	}
	both := cmp.Or(string(s.LogFile), Discard)
	if s.LogFile == spec.LogInHome {
		both = ""
	}
	route := Route{
		App: s.Name, ID: id, Journal: s.LogTarget == spec.LogToJournal && !s.DisableLogs,
		Out: destination(s.OutFile, "-out.log"), Error: destination(s.ErrorFile, "-error.log"), Both: destination(both, ".log"),
		format: s.LogDateFormat, json: s.LogType == spec.LogJSON, disabled: s.DisableLogs,
	}
	if s.Time {
		route.format = logline.TimeFormat
	}
	return route
}

// Check makes sure that the files that the user chose can be opened.
func (r Route) Check(owner *account.Account) error {
	for _, d := range files(owner, r.Out, r.Error, r.Both) {
		// To open a FIFO and close it again would tell its reader that all is over.
		if !d.chosen || isFIFO(d.Path) {
			continue
		}
		f := &file{path: d.Path}
		err := f.probe(&d)
		if f.letGo(); err != nil {
			return err
		}
	}
	return nil
}

// files returns each destination that is a file once, as owner's.
func files(owner *account.Account, all ...Destination) (wanted []Destination) {
	for _, d := range all {
		named := func(other Destination) bool { return other.Path == d.Path }
		if d.owner = owner; d.Path != "" && d.Path != Discard && !slices.ContainsFunc(wanted, named) {
			wanted = append(wanted, d)
		}
	}
	return wanted
}

// guard runs work, which uses the file or its folder, with no more rights than is safe.
func (d *Destination) guard(work func() error) error {
	if !d.chosen {
		return work()
	}
	return d.owner.Guard(d.Path, work)
}
