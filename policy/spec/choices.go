package spec

// LimitScope names the figure that the guards judge.
type LimitScope string

// The scopes.
const (
	ScopeTree   LimitScope = "tree"
	ScopeLeader LimitScope = "leader"
)

func (LimitScope) choices() []string { return []string{"tree", "leader"} }

// RestartPolicy says which of an app's own exits restart it.
type RestartPolicy string

// The policies.
const (
	RestartAlways    RestartPolicy = "always"
	RestartOnFailure RestartPolicy = "on-failure"
	RestartNever     RestartPolicy = "never"
)

func (RestartPolicy) choices() []string { return []string{"always", "on-failure", "never"} }

// LogTarget says where an app's output goes.
type LogTarget string

// The targets.
const (
	LogToFile    LogTarget = "file"
	LogToJournal LogTarget = "journal"
)

func (LogTarget) choices() []string { return []string{"file", "journal"} }

// LogType is the form of a log's lines.
type LogType string

// The forms.
const (
	LogText LogType = "text"
	LogJSON LogType = "json"
)

func (LogType) choices() []string { return []string{"text", "json"} }

// ExecMode says whether instances share their ports.
type ExecMode string

// The modes.
const (
	ModeAuto    ExecMode = "auto"
	ModeFork    ExecMode = "fork"
	ModeCluster ExecMode = "cluster"
)

func (ExecMode) choices() []string { return []string{"auto", "fork", "cluster"} }

// MemoryMetric is a way to count a tree's memory.
type MemoryMetric string

// The metrics.
const (
	MetricRSS MemoryMetric = "rss"
	MetricPSS MemoryMetric = "pss"
)

func (MemoryMetric) choices() []string { return []string{"rss", "pss"} }
