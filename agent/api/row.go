package api

import (
	"threepm/policy"
	"threepm/policy/spec"
)

// A Summary is the part of a row that a list shows.
type Summary struct {
	ID               int           `json:"id"`
	Name             string        `json:"name"`
	Namespace        string        `json:"namespace"`
	Instance         int           `json:"instance"`
	Gen              uint64        `json:"gen"`
	Status           policy.Status `json:"status"`
	PID              *int          `json:"pid"` // the leader; nil when there is none
	Restarts         int           `json:"restarts"`
	UnstableRestarts int           `json:"unstable_restarts"`
	UptimeMS         int64         `json:"uptime_ms"`

	// The tree's totals at the last sample; zero before the first.
	CPUPercent  float64 `json:"cpu_percent"`
	MemoryBytes int64   `json:"memory_bytes"`
	// OtherProcesses counts the tree's members besides the leader.
	OtherProcesses int `json:"other_processes"`
}

// A Row is one instance of an app.
type Row struct {
	Summary
	Processes []Process `json:"processes"` // the leader first
	LastExit  *Exit     `json:"last_exit"`
	LastError *string   `json:"last_error"` // why the last spawn failed
	Cgroup    *string   `json:"cgroup"`     // the leaf's absolute path
	OutFile   string    `json:"out_file"`
	ErrorFile string    `json:"error_file"`
	Spec      spec.View `json:"spec"`
}

// A Process is a member of a row's tree.
type Process struct {
	PID         int     `json:"pid"`
	PPID        int     `json:"ppid"`
	Command     string  `json:"command"`
	CPUPercent  float64 `json:"cpu_percent"`
	MemoryBytes int64   `json:"memory_bytes"`
	Detached    bool    `json:"detached"` // it left the leader's process group
}

// An Exit says how an incarnation ended. One of Code and Signal is nil; both
// are when the status is unknown.
type Exit struct {
	Code   *int          `json:"code"`
	Signal *int          `json:"signal"`
	Reason policy.Reason `json:"reason"`
}

// An Environment is the variables that a row's next spawn would get.
type Environment struct {
	ID   int      `json:"id"`
	Name string   `json:"name"`
	Env  spec.Env `json:"env"`
}
