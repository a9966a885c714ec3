package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
)

// runit's apps write straight to their files, which makes it the ceiling for
// log throughput.
type runit struct{}

func (runit) String() string { return "runit" }

func (runit) install(context.Context, string) error { return onPath("runsvdir", "runsv", "sv") }

func (runit) configure(_, dir string, apps []app) (commands, error) {
	services := filepath.Join(dir, "services")
	list := []string{"sv", "status"}
	for _, a := range apps {
		service := filepath.Join(services, a.name)
		if err := os.MkdirAll(service, 0o700); err != nil {
			return commands{}, err
		}
		script := fmt.Appendf(nil, "#!/bin/sh\nexec %s >>%s\n", a.commandLine(), shellquote.Join(a.outFile))
		if err := os.WriteFile(filepath.Join(service, "run"), script, 0o700); err != nil {
			return commands{}, err
		}
		list = append(list, service)
	}
	// runsvdir sleeps for a second if its folder has only just changed, which
	// is not so at a real boot.
	past := time.Now().Add(-time.Minute)
	return commands{
		start:      []string{"runsvdir", services},
		list:       list,
		stopSignal: syscall.SIGHUP, // SIGTERM would leave the services running
	}, os.Chtimes(services, past, past)
}
