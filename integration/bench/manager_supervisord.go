package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// minfds makes supervisord raise its own limit of open files.
const supervisordHeader = `[supervisord]
nodaemon = true
silent = true
minfds = %d
logfile = %%(here)s/supervisord.log
pidfile = %%(here)s/supervisord.pid
childlogdir = %%(here)s

[unix_http_server]
file = %%(here)s/supervisord.sock

[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface

[supervisorctl]
serverurl = unix://%%(here)s/supervisord.sock
`

const supervisordProgram = `
[program:%s]
command = %s
autorestart = true
startsecs = 0
stdout_logfile = %s
stdout_logfile_maxbytes = 0
`

type supervisord struct{}

func (supervisord) String() string { return "supervisord" }

func (supervisord) install(context.Context, string) error {
	return onPath("supervisord", "supervisorctl")
}

func (supervisord) configure(_, dir string, apps []app) (commands, error) {
	const filesPerApp = 5 // three pipes and two logs
	config := fmt.Appendf(nil, supervisordHeader, 1024+filesPerApp*len(apps))
	for _, a := range apps {
		config = fmt.Appendf(config, supervisordProgram, a.name, a.commandLine(), a.outFile)
	}
	file := filepath.Join(dir, "supervisord.conf")
	return commands{
		start:      []string{"supervisord", "-c", file},
		list:       []string{"supervisorctl", "-c", file, "status"},
		stopSignal: syscall.SIGTERM,
	}, os.WriteFile(file, config, 0o600)
}
