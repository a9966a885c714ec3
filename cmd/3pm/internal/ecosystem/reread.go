package ecosystem

import (
	"fmt"
	"maps"
	"slices"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// Reread returns the listed apps as their files describe them now, each with
// the profile and base that it was started with, and the files that it read.
// shells has each app's environment by its name, which a file may read.
func Reread(listed []api.App, shells map[string]spec.Env) (apps []api.App, files []*File, err error) {
	type reading struct {
		shell spec.Env
		apps  []api.App
	}
	last := map[api.Origin]reading{}
	for _, old := range listed {
		origin := api.Origin{File: old.Origin.File, Base: old.Origin.Base, Profile: old.Origin.Profile}
		shell := shells[old.Spec.Name]
		if read, known := last[origin]; !known || !maps.Equal(read.shell, shell) {
			file, err := Load(origin.File, origin.Base, shell)
			if err != nil {
				return nil, nil, err
			}
			if read.apps, err = file.Apps(origin.Profile); err != nil {
				return nil, nil, err
			}
			last[origin], files = reading{shell, read.apps}, append(files, file)
		}
		at := slices.IndexFunc(last[origin].apps, func(app api.App) bool { return app.Spec.Name == old.Spec.Name })
		if at < 0 {
			return nil, nil, fmt.Errorf("%s: no app is named %q there now; put it back, or restart without --update-env", origin.File, old.Spec.Name)
		}
		apps = append(apps, last[origin].apps[at])
	}
	return apps, files, nil
}
