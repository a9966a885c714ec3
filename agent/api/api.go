// Package api owns the wire types of the agent's API: HTTP and JSON on the
// socket in its home.
//
// A target is an app's name, a row's id, a namespace, a /regex/ over names, or
// "all". If any target of a command matches nothing, the command does nothing.
package api

import (
	"fmt"

	"threepm/policy/spec"
)

// Version is the version of the programs. Package builds set it.
var Version = "0.1.0"

// The routes that look. Each but PathPing takes any number of target query
// parameters, and with none covers every row.
const (
	PathPing      = "/v1/ping"      // Agent
	PathSummaries = "/v1/summaries" // []Summary
	PathRows      = "/v1/rows"      // []Row
	PathApps      = "/v1/apps"      // []App
	PathEndings   = "/v1/endings"   // []Ending
	PathHistory   = "/v1/history"   // []History
	PathEnv       = "/v1/env"       // []Environment
	PathShells    = "/v1/shells"    // []Environment
)

// PathEvents sends each [Event] as a line, for as long as the agent runs. The
// query parameter since, a time, starts it with the recent ones after that.
const PathEvents = "/v1/events"

// The routes that act. Each is a POST that answers with a [Result] once the
// change is saved and has taken effect.
const (
	PathStart      = "/v1/start"   // StartRequest
	PathRestart    = "/v1/restart" // RestartRequest
	PathLimit      = "/v1/limit"   // LimitRequest
	PathScale      = "/v1/scale"   // ScaleRequest
	PathSignal     = "/v1/signal"  // SignalRequest
	PathStop       = "/v1/stop"    // Selection
	PathDelete     = "/v1/delete"  // Selection
	PathReset      = "/v1/reset"   // Selection
	PathSave       = "/v1/save"
	PathResurrect  = "/v1/resurrect"
	PathFlush      = "/v1/flush" // Selection
	PathReloadLogs = "/v1/reload-logs"
	PathKill       = "/v1/kill"
)

// The routes that replace the agent.
const (
	// PathUpdate takes an UpdateRequest. The new agent answers, with an Agent.
	PathUpdate = "/v1/update"
	// PathYield is how a service's agent takes over from a hand-started one.
	PathYield = "/v1/yield"
)

// VersionHeader carries the agent's version in every answer.
const VersionHeader = "Threepm-Version"

// An UpdateRequest replaces the agent's program in place.
type UpdateRequest struct {
	// Program is the new 3pm-agent (default: the path that the agent was started by).
	Program string `json:"program,omitempty"`
}

// Agent describes the running agent.
type Agent struct {
	PID     int    `json:"pid"`
	Version string `json:"version"`
	Lineage string `json:"lineage"`
	// Goroutines is for spotting leaks.
	Goroutines int `json:"goroutines"`
}

// An App is a spec and where it came from.
type App struct {
	Spec   spec.Spec `json:"spec"`
	Origin Origin    `json:"origin,omitzero"`
}

// An Origin is what it takes to read an app's description again.
type Origin struct {
	Base        string `json:"base,omitempty"`    // the absolute folder at which relative paths start
	File        string `json:"file,omitempty"`    // the ecosystem file's absolute path
	Profile     string `json:"profile,omitempty"` // the profile chosen in it
	NameDerived bool   `json:"name_derived,omitempty"`
	// PM2 says that the app was described for pm2. Under wait_ready, a command
	// that starts it then answers once it is ready.
	PM2 bool `json:"pm2,omitempty"`
}

// Renamed returns the origin of an app that gets another name. It is no longer
// its file's: reading that again would give a copy the original's ports and paths.
func (o Origin) Renamed() Origin { return Origin{Base: o.Base, PM2: o.PM2} }

// A StartRequest adds apps. One whose name exists has its spec replaced and is
// restarted. If any app is invalid, nothing changes.
type StartRequest struct {
	Apps []App `json:"apps"`
	// Shell is the caller's environment: the lowest layer of each app's.
	Shell spec.Env `json:"shell,omitempty"`
	// ShellUpdate says what becomes of the stored shell of an app that exists.
	ShellUpdate ShellUpdate `json:"shell_update,omitempty"`
	// Stopped adds new apps without starting them.
	Stopped bool `json:"stopped,omitempty"`
	// Force adds an app whose name exists under the next free name.
	Force bool `json:"force,omitempty"`
	// Wait delays the answer until each row is ready and has outlived min_uptime.
	Wait bool `json:"wait,omitempty"`
	// Reload replaces the rows of an app that shares a socket one by one, with no
	// request lost. If a replacement fails, the app keeps its spec.
	Reload bool `json:"reload,omitempty"`
	// InPlace scales and limits a running app that differs in nothing else, and
	// restarts none of its rows.
	InPlace bool `json:"in_place,omitempty"`
}

// ShellUpdate is a way to combine a caller's environment with a stored one.
type ShellUpdate string

// The ways.
const (
	ShellReplace ShellUpdate = ""
	ShellMerge   ShellUpdate = "merge"
	ShellKeep    ShellUpdate = "keep"
)

// A Selection names rows.
type Selection struct {
	Targets []string `json:"targets"`
}

// A RestartRequest restarts rows, and starts those that do not run.
type RestartRequest struct {
	Selection
	// Patch changes settings of the rows' apps.
	Patch spec.Patch `json:"patch,omitempty"`
	// Base is the folder at which the patch's relative paths start.
	Base string `json:"base,omitempty"`
	// Shell is merged into the stored environment.
	Shell spec.Env `json:"shell,omitempty"`
	// Wait and Reload are as in [StartRequest].
	Wait   bool `json:"wait,omitempty"`
	Reload bool `json:"reload,omitempty"`
}

// A LimitRequest changes the limits of running apps, and restarts none.
type LimitRequest struct {
	Selection
	Patch spec.Patch `json:"patch"` // of the [LimitKeys]
}

// LimitKeys lists the settings that can change while an app runs.
func LimitKeys() []string {
	return []string{"max_memory_restart", "max_cpu_percent", "guard_window", "memory_metric"}
}

// A ScaleRequest changes how many rows an app has, and restarts none. The
// highest instances go first.
type ScaleRequest struct {
	Target string `json:"target"`
	// Instances is the new count or, if Relative, what to add to the count.
	Instances int  `json:"instances"`
	Relative  bool `json:"relative,omitempty"`
}

// A SignalRequest sends a signal to the leaders of rows.
type SignalRequest struct {
	Selection
	Signal spec.Signal `json:"signal"`
}

// A Result says what a command did.
type Result struct {
	Rows     []Summary `json:"rows"` // those that it acted on, as they are now
	Changes  []Change  `json:"changes,omitempty"`
	Notices  []string  `json:"notices,omitempty"` // things that the user should be told
	Failures []Failure `json:"failures,omitempty"`
}

// A Change is one setting of an existing app that a command changed. From and
// To are as a person would type them; for env they hold names alone.
type Change struct {
	App  string `json:"app"`
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

// A Failure is a row that did not do what a command asked.
type Failure struct {
	ID      int      `json:"id"`
	Name    string   `json:"name"`
	Message string   `json:"message"`
	Stderr  []string `json:"stderr,omitempty"` // the incarnation's last lines
}

// An Error is the body of every answer but a success.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
	// Result is what was done all the same, for KindFailed and KindUnsaved.
	Result *Result `json:"result,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error] of the given kind.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// An ErrorKind tells errors apart for programs.
type ErrorKind string

// The kinds.
const (
	KindInvalid     ErrorKind = "invalid"     // the request is wrong; nothing changed
	KindNotFound    ErrorKind = "not_found"   // a target matches nothing; nothing changed
	KindTooLarge    ErrorKind = "too_large"   // past a stated limit; nothing changed
	KindFailed      ErrorKind = "failed"      // some rows failed
	KindUnsaved     ErrorKind = "unsaved"     // the app list could not be saved
	KindUnavailable ErrorKind = "unavailable" // the agent is shutting down
	KindInternal    ErrorKind = "internal"
)
