// Package jlist owns the JSON in which pm2 lists processes, for the scripts and
// monitors that read it.
package jlist

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy"
	"threepm/policy/spec"
	"threepm/units/cgroup"
)

// A Process is a row under pm2's names.
type Process struct {
	PID     int     `json:"pid"`
	Name    string  `json:"name"`
	ID      int     `json:"pm_id"`
	Usage   Usage   `json:"monit"`
	Details Details `json:"pm2_env"`
}

// Usage is the totals of a row's tree.
type Usage struct {
	Memory int64   `json:"memory"`
	CPU    float64 `json:"cpu"`
}

// Details are a row's state and settings.
type Details struct {
	Name             string        `json:"name"`
	ID               int           `json:"pm_id"`
	Namespace        string        `json:"namespace"`
	Instance         int           `json:"NODE_APP_INSTANCE"`
	Status           policy.Status `json:"status"`
	Restarts         int           `json:"restart_time"`
	UnstableRestarts int           `json:"unstable_restarts"`
	StartedMS        int64         `json:"pm_uptime"` // since the epoch
	CreatedMS        int64         `json:"created_at"`
	ExitCode         *int          `json:"exit_code,omitempty"`

	Mode            string     `json:"exec_mode"`
	Instances       int        `json:"instances"`
	Script          string     `json:"pm_exec_path"`
	Cwd             string     `json:"pm_cwd"`
	Args            spec.Words `json:"args"`
	Interpreter     string     `json:"exec_interpreter"`
	InterpreterArgs spec.Words `json:"node_args"`
	OutFile         string     `json:"pm_out_log_path"`
	ErrorFile       string     `json:"pm_err_log_path"`
	PIDFile         string     `json:"pm_pid_path"`
	Version         string     `json:"version"`
	NodeVersion     string     `json:"node_version,omitempty"`

	Watch            bool          `json:"watch"`
	Autorestart      bool          `json:"autorestart"`
	MaxMemoryRestart int64         `json:"max_memory_restart,omitempty"`
	CronRestart      spec.Schedule `json:"cron_restart,omitempty"`
	// Env stays empty: this list ends up in monitors and bug reports.
	Env struct{} `json:"env"`
}

// PID returns a row's leader, or 0 if it has none.
func PID(row api.Summary) int {
	if row.PID == nil {
		return 0
	}
	return *row.PID
}

// Of describes rows. Programs are looked for on the shell's PATH.
func Of(ctx context.Context, rows []api.Row, shell spec.Env) []Process {
	nodeVersion := nodeVersions(ctx)
	root := os.DirFS("/")
	cpus := cgroup.CPUs(root, runtime.NumCPU()) // as the agent counts them
	list := make([]Process, len(rows))
	for i := range rows {
		row := &rows[i]
		details := detailsOf(row, cpus)
		details.resolve(spec.Spec(row.Spec.Fields), shell)
		details.Version = packageVersion(root, details.Script)
		details.NodeVersion = nodeVersion(PID(row.Summary))
		list[i] = Process{PID(row.Summary), row.Name, row.ID, Usage{row.MemoryBytes, row.CPUPercent}, details}
	}
	return list
}

func detailsOf(row *api.Row, cpus int) Details {
	s, started := &row.Spec, int64(0)
	if row.StartedAt != nil {
		started = row.StartedAt.UnixMilli()
	}
	d := Details{
		Name: row.Name, ID: row.ID, Namespace: row.Namespace, Instance: row.Instance, Status: row.Status,
		Restarts: row.Restarts, UnstableRestarts: row.UnstableRestarts, StartedMS: started, CreatedMS: started,
		Mode: string(cmp.Or(row.Mode, spec.ModeFork)) + "_mode", Instances: s.Instances.Count(cpus),
		Script: s.Script, Cwd: s.Cwd, Args: s.Args, Interpreter: s.Interpreter, InterpreterArgs: s.InterpreterArgs,
		OutFile: row.OutFile, ErrorFile: row.ErrorFile, PIDFile: s.PIDFile,
		Watch: len(s.Watch) > 0, Autorestart: s.Autorestart, MaxMemoryRestart: int64(s.MaxMemoryRestart), CronRestart: s.CronRestart,
	}
	if row.LastExit != nil {
		d.ExitCode = row.LastExit.Code
	}
	return d
}

// resolve fills in what the settings leave implied, unless the script has gone.
func (d *Details) resolve(s spec.Spec, shell spec.Env) {
	s.Args, s.InterpreterArgs = nil, nil
	cmd, err := command.Resolve(&s, shell)
	if err != nil {
		return
	}
	switch last := cmd.Args[len(cmd.Args)-1]; {
	case len(cmd.Args) == 1:
		d.Script, d.Interpreter = cmd.Path, "none"
	case cmd.Args[1] == "-c": // a command line
		d.Script, d.Interpreter, d.Args = cmd.Path, "none", slices.Concat(cmd.Args[1:], d.Args)
	default:
		d.Script, d.Interpreter = last, cmp.Or(s.Interpreter, filepath.Base(cmd.Path))
	}
}
