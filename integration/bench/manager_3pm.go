package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/BurntSushi/toml"
)

type threePM struct{}

func (threePM) String() string { return "3pm" }

func (threePM) install(ctx context.Context, bin string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", bin+"/", "threepm/cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build 3pm: %w\n%s", err, out)
	}
	return nil
}

func (threePM) configure(bin, dir string, apps []app) (commands, error) {
	type entry struct {
		Name    string   `toml:"name"`
		Script  string   `toml:"script"`
		Args    []string `toml:"args"`
		OutFile string   `toml:"out_file"`
	}
	var config struct {
		Apps []entry `toml:"apps"`
	}
	for _, a := range apps {
		config.Apps = append(config.Apps, entry{a.name, a.program, a.args, a.outFile})
	}
	data, err := toml.Marshal(config)
	if err != nil {
		return commands{}, err
	}
	cli, file := filepath.Join(bin, "3pm"), filepath.Join(dir, "apps.toml")
	return commands{
		env:   []string{"THREEPM_HOME=" + filepath.Join(dir, "home"), "THREEPM_SYSTEMD=off"},
		start: []string{cli, "start", file},
		list:  []string{cli, "ls"},
		stop:  []string{cli, "kill"},

		clusterCLI: cli,
	}, os.WriteFile(file, data, 0o600)
}
