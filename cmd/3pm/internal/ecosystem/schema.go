package ecosystem

import (
	"maps"

	"threepm/policy/spec"
)

// A Schema is a JSON Schema, with the keywords that ecosystem files need.
type Schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Description string            `json:"description,omitempty"`
	Types       []string          `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Properties  map[string]Schema `json:"properties,omitempty"`
	// Others is the Schema of keys that are not among the properties, or false to forbid them.
	Others      any               `json:"additionalProperties,omitempty"`
	Definitions map[string]Schema `json:"definitions,omitempty"`
}

// FileSchema describes a file in 3pm's own keys, for editors.
func FileSchema() Schema {
	object := []string{"object"}
	profile := Schema{Types: object, Properties: map[string]Schema{}, Others: false}
	for _, setting := range spec.Settings() {
		profile.Properties[setting.Key] = Schema{Description: setting.Help, Types: typesOf(setting), Enum: setting.Choices()}
	}
	app := profile
	app.Properties = maps.Clone(profile.Properties)
	app.Properties[keyProfiles] = Schema{
		Description: "settings that --env NAME lays over the others", Types: object, Others: Schema{Ref: "#/definitions/profile"},
	}
	appRef := Schema{Ref: "#/definitions/app"}
	return Schema{
		Dialect: "http://json-schema.org/draft-07/schema#", Description: "The apps that 3pm runs",
		Types: object, Required: []string{keyApps}, Others: false,
		Properties: map[string]Schema{
			"$schema": {Types: []string{"string"}}, keyDefaults: appRef, keyApps: {Types: []string{"array"}, Items: &appRef},
		},
		Definitions: map[string]Schema{"app": app, "profile": profile},
	}
}

// typesOf asks a setting's own decoder what it takes besides text.
func typesOf(setting spec.Setting) []string {
	switch setting.Kind() {
	case spec.KindBool:
		return []string{"boolean"}
	case spec.KindTable:
		return []string{"object"}
	default:
	}
	types := []string{"string"}
	for _, sample := range []struct {
		name  string
		value any
	}{{"number", 1}, {"boolean", false}, {"array", []any{}}} {
		if _, err := spec.Default().With(spec.Patch{setting.Key: sample.value}); err == nil {
			types = append(types, sample.name)
		}
	}
	return types
}
