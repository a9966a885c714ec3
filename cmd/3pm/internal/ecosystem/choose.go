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
