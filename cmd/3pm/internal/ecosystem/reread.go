package ecosystem

import (
	"cmp"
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
		app, err := counterpart(old, last[origin].apps)
		if err != nil {
			return nil, nil, err
		}
		apps = append(apps, app)
	}
	return apps, files, nil
}

// counterpart finds a listed app among its file's, and gives it the listed name.
// The file may have caught up with a new name.
func counterpart(listed api.App, apps []api.App) (api.App, error) {
	entry := cmp.Or(listed.Origin.Entry, listed.Spec.Name)
	for _, name := range []string{entry, listed.Spec.Name} {
		if at := slices.IndexFunc(apps, func(app api.App) bool { return app.Spec.Name == name }); at >= 0 {
			app := apps[at]
			if name != listed.Spec.Name {
				app.Spec.Name, app.Origin = listed.Spec.Name, app.Origin.Renamed(name)
			}
			return app, nil
		}
	}
	return api.App{}, fmt.Errorf("%s: no app is named %q there now; put it back, or restart without --update-env", listed.Origin.File, entry)
}
