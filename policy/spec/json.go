package spec

import (
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
)

// MarshalJSON writes the settings that differ from their defaults, environment
// values included. [View] is the form to show.
func (s Spec) MarshalJSON() ([]byte, error) {
	defaults := Default()
	given := Patch{}
	for _, setting := range Diff(&s, &defaults) {
		given[setting.Key] = setting.in(&s).Interface()
	}
	return json.Marshal(given)
}

// UnmarshalJSON reads an object of settings as a [Patch] over the defaults.
func (s *Spec) UnmarshalJSON(data []byte) error {
	var patch Patch
	err := json.Unmarshal(data, &patch)
	if err != nil {
		return errors.New("a spec must be an object of settings")
	}
	// MarshalJSON writes bare milliseconds, which With refuses for a short window.
	if ms, bare := patch[guardWindowKey].(float64); bare {
		patch[guardWindowKey] = strconv.FormatFloat(ms, 'f', -1, 64) + "ms"
	}
	*s, err = Default().With(patch)
	return err
}

// Fields is a [Spec] without its sparse JSON form.
type Fields Spec

// A View is a spec as it is shown: every setting, sizes in bytes, times in
// milliseconds, and no environment values.
type View struct {
	Fields
	Env []string `json:"env"` // the names alone
}

// View returns the form of s that is safe to show.
func (s Spec) View() View {
	names := s.Env.Names()
	s.Env = nil
	s.Instances = s.Instances.orOne()
	if s.LogMaxSize == 0 && (s.OutFile == "" || s.ErrorFile == "") {
		s.LogMaxSize = HomeLogMaxSize
	}
	for _, setting := range settings() {
		// Scripts iterate over lists, which null would break.
		if value := setting.in(&s); value.Kind() == reflect.Slice && value.IsNil() {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		}
	}
	return View{Fields(s), names}
}
