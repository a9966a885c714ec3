package ecosystem

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/BurntSushi/toml"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// Starter is a commented TOML file to begin with.
//
//go:embed starter.toml
var Starter string

// Export returns TOML that loads back to the apps' specs. Defaults are left out.
func Export(apps []api.App) ([]byte, error) {
	var out bytes.Buffer
	for i, app := range apps {
		if i > 0 {
			out.WriteByte('\n')
		}
		if err := exportSpec(&out, &app.Spec); err != nil {
			return nil, fmt.Errorf("app %q: %w", app.Spec.Name, err)
		}
	}
	return out.Bytes(), nil
}

func exportSpec(out *bytes.Buffer, s *spec.Spec) error {
	wire, err := json.Marshal(s)
	if err != nil {
		return err
	}
	var given table
	decoder := json.NewDecoder(bytes.NewReader(wire))
	decoder.UseNumber() // whole numbers stay whole
	if err := decoder.Decode(&given); err != nil {
		return err
	}
	var tables bytes.Buffer // TOML has them after the plain keys
	out.WriteString("[[apps]]\n")
	for _, setting := range spec.Settings() {
		value, to := given[setting.Key], out
		if value == nil {
			continue
		}
		switch setting.Kind() {
		case spec.KindTable:
			to = &tables
			fmt.Fprintf(to, "\n[apps.%s]\n", setting.Key)
		case spec.KindSize, spec.KindDuration:
			value = table{setting.Key: setting.Text(s)}
		default:
			value = table{setting.Key: value}
		}
		if err := toml.NewEncoder(to).Encode(value); err != nil {
			return err
		}
	}
	_, err = tables.WriteTo(out)
	return err
}
