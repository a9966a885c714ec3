package ecosystem

import (
	"fmt"
	"slices"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// Has reports whether an app of the file has the name under any profile.
func (f *File) Has(name string) bool {
	_, found := slices.BinarySearch(f.names, name)
	return found
}

// NoSuchApp returns the error for a name that the file lacks.
func (f *File) NoSuchApp(name string) error {
	return f.blame(fmt.Errorf("no app is named %q; did you mean %s?", name, spec.Nearest(name, f.names)))
}

// AppsAsStarted returns the file's apps, each under the profile that it has
// among the listed apps. An app that is new to the file takes the profile of
// the others, if they agree: it must not join a production set with a
// developer's settings.
func (f *File) AppsAsStarted(listed []api.App) ([]api.App, error) {
	started := map[string][]string{} // names by profile
	var profiles []string
	for _, app := range listed {
		// The paths are not compared, as each release has its own copy of the file.
		if profile := app.Origin.Profile; app.Origin.File != "" && f.Has(app.Spec.Name) {
			if started[profile] == nil {
				profiles = append(profiles, profile)
			}
			started[profile] = append(started[profile], app.Spec.Name)
		}
	}
	if len(profiles) == 1 {
		return f.Apps(profiles[0])
	}
	apps, err := f.Apps("")
	if err != nil {
		return nil, err
	}
	for _, profile := range profiles {
		variants, err := f.Apps(profile)
		if err != nil {
			return nil, err
		}
		for i, variant := range variants {
			if slices.Contains(started[profile], variant.Spec.Name) {
				apps[i] = variant
			}
		}
	}
	return apps, nil
}

// Reread returns the listed apps as their files describe them now, each with
// the profile and base that it was started with. A script sees the shell of the
// first app that came from it.
func Reread(listed []api.App, shellOf func(app string) spec.Env) ([]api.App, error) {
	read := map[api.Origin][]api.App{}
	apps := make([]api.App, len(listed))
	for i, old := range listed {
		origin := api.Origin{File: old.Origin.File, Base: old.Origin.Base, Profile: old.Origin.Profile}
		if read[origin] == nil {
			file, err := Load(origin.File, origin.Base, shellOf(old.Spec.Name))
			if err != nil {
				return nil, err
			}
			if read[origin], err = file.Apps(origin.Profile); err != nil {
				return nil, err
			}
		}
		j := slices.IndexFunc(read[origin], func(app api.App) bool { return app.Spec.Name == old.Spec.Name })
		if j < 0 {
			return nil, fmt.Errorf("%s: no app is named %q there now; put it back, or restart without --update-env", origin.File, old.Spec.Name)
		}
		apps[i] = read[origin][j]
	}
	return apps, nil
}
