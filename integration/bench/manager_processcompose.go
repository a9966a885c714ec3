package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Without flush_each_line the end of a flood would stay in a buffer.
const processComposeProcess = `  %s:
    command: %q
    availability: {restart: always}
    log_location: %q
    log_configuration: {disable_json: true, no_metadata: true, no_color: true, flush_each_line: true}
`

type processCompose struct{}

func (processCompose) String() string { return "process-compose" }

func (processCompose) install(context.Context, string) error { return onPath("process-compose") }

func (processCompose) configure(_, dir string, apps []app) (commands, error) {
	config := []byte("processes:\n")
	for _, a := range apps {
		config = fmt.Appendf(config, processComposeProcess, a.name, "exec "+a.commandLine(), a.outFile)
	}
	file := filepath.Join(dir, "apps.yaml")
	command := func(args ...string) []string {
		return append([]string{
			"process-compose", "--use-uds",
			"--unix-socket", filepath.Join(dir, "api.sock"),
			"--log-file", filepath.Join(dir, "process-compose.log"),
		}, args...)
	}
	return commands{
		start:      command("up", "--tui=false", "--config", file),
		list:       command("process", "list", "--output", "wide"),
		stopSignal: syscall.SIGTERM,
	}, os.WriteFile(file, config, 0o600)
}
