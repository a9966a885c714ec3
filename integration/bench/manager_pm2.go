package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

type pm2 struct{}

func (pm2) String() string { return "pm2" }

func (pm2) install(context.Context, string) error { return onPath("pm2", "node") }

func (pm2) configure(_, dir string, apps []app) (commands, error) {
	type entry struct {
		Name        string   `json:"name"`
		Script      string   `json:"script"`
		Args        []string `json:"args"`
		Interpreter string   `json:"interpreter"`
		OutFile     string   `json:"out_file"`
		MergeLogs   bool     `json:"merge_logs"` // keeps the id out of the file's name
		Vizion      bool     `json:"vizion"`     // looks for a repository at each start
	}
	var config struct {
		Apps []entry `json:"apps"`
	}
	for _, a := range apps {
		config.Apps = append(config.Apps, entry{
			Name: a.name, Script: a.program, Args: a.args, Interpreter: "none", OutFile: a.outFile, MergeLogs: true,
		})
	}
	// The variables and the file "touch" keep pm2 off the network: no version
	// check at the first run or daily, and no link to its hosted service.
	file := filepath.Join(dir, "apps.json")
	err := errors.Join(writeJSON(file, config), os.WriteFile(filepath.Join(dir, "touch"), nil, 0o600))
	return commands{
		env: []string{
			"PM2_HOME=" + dir,
			"PM2_DISCRETE_MODE=true",
			"PM2_DISABLE_VERSION_CHECK=true",
			"PM2_NO_INTERACTION=true",
			"PM2_AGENT_ONLINE=1",
		},
		start: []string{"pm2", "start", file},
		list:  []string{"pm2", "ls"},
		stop:  []string{"pm2", "kill"},

		clusterCLI: "pm2",
	}, err
}
