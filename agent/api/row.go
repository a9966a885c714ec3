package api

import (
	"time"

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
	// WaitingFor names the apps that must be ready before the row spawns.
	WaitingFor []string `json:"waiting_for,omitempty"`
}

// A Row is one instance of an app.
type Row struct {
	Summary
	Judged Judged `json:"judged"`
	// StartedAt is when the latest incarnation was spawned; nil before the first.
	StartedAt *time.Time `json:"started_at"`
	// Wanted says that the row should run: it was started, and has not been stopped or finished.
	Wanted bool `json:"wanted"`
	// RestartsByReason counts restarts by why the incarnation before ended.
	RestartsByReason map[policy.Reason]int `json:"restarts_by_reason"`
	// Mode is the exec_mode that the last spawn came to: fork or cluster.
	Mode spec.ExecMode `json:"mode"`
	// Sockets are the addresses that the agent holds for the row.
	Sockets   []string  `json:"sockets"`
	Processes []Process `json:"processes"` // the leader first
	LastExit  *Exit     `json:"last_exit"`
	LastError *string   `json:"last_error"` // why the last spawn failed
	Cgroup    *string   `json:"cgroup"`     // the leaf's absolute path
	Kernel    *Kernel   `json:"kernel"`     // nil without cgroup_enforce
	GPU       *GPU      `json:"gpu"`        // nil without deny_gpu
	// LogBytesDropped counts output that could not be written, since this agent started.
	LogBytesDropped int64     `json:"log_bytes_dropped"`
	OutFile         string    `json:"out_file"`
	ErrorFile       string    `json:"error_file"`
	LogFile         *string   `json:"log_file"` // the file of both streams, if there is one
	Spec            spec.View `json:"spec"`
}

// Judged is the part of a row's usage that its guards hold against the limits.
type Judged struct {
	Scope       spec.LimitScope `json:"scope"`
	CPUPercent  float64         `json:"cpu_percent"`
	MemoryBytes int64           `json:"memory_bytes"`
}

// Kernel says what the kernel has done to enforce a row's limits.
type Kernel struct {
	// The throttling of the current incarnation.
	ThrottledPeriods int64 `json:"throttled_periods"`
	ThrottledMS      int64 `json:"throttled_ms"`
	// OOMKills counts the incarnations that ended so, and the current one's members that did.
	OOMKills int64 `json:"oom_kills"`
}

// GPU says how far a row is kept from GPUs.
type GPU struct {
	State GPUState `json:"state"`
	Why   string   `json:"why"`
}

// GPUState is a degree of deny_gpu.
type GPUState string

// The states.
const (
	GPUHidden  GPUState = "hidden"  // by environment variables alone
	GPUBlocked GPUState = "blocked" // the kernel refuses the devices too
)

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

// An Environment is the variables that a row's next spawn would get, or one layer of them.
type Environment struct {
	ID   int      `json:"id"`
	Name string   `json:"name"`
	Env  spec.Env `json:"env"`
}
