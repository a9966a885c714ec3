// Package spec owns an app's settings: their types, defaults and validation.
//
// Each setting is declared once, as a field of [Spec]. File keys, flags, the
// wire form and the reference page all follow from that declaration.
package spec

import (
	"syscall"
	"time"
)

// Spec is everything that a user can say about an app. Start from [Default]:
// the zero value is not valid. Copies share their slices and maps, which are
// replaced and never changed in place.
//
// A field's tags give its key (json), its description (help), its flag where
// that is not the key with dashes (flag; "-" for none) and its one-letter flag
// (short).
type Spec struct {
	Name            string    `json:"name" short:"n" help:"the app's name (default: the script's)"`
	Namespace       string    `json:"namespace" help:"a group of apps that commands can target together"`
	Script          string    `json:"script" flag:"-" help:"the script, program or shell command line to run"`
	Args            Words     `json:"args" flag:"-" help:"arguments for the script"`
	Cwd             string    `json:"cwd" help:"the folder to run in"`
	Interpreter     string    `json:"interpreter" help:"the program that runs the script; none runs it directly (default: by extension or shebang)"`
	InterpreterArgs Words     `json:"interpreter_args" help:"arguments for the interpreter"`
	Instances       Instances `json:"instances" short:"i" help:"how many copies to run: a number, max for one per CPU, or -N for N fewer"`
	Autostart       bool      `json:"autostart" help:"run the app when it is added; without, it waits for a start or its schedule"`
	PIDFile         string    `json:"pid_file" flag:"pid" short:"p" help:"a file that holds the leader's pid while it runs"`

	ExecMode      ExecMode  `json:"exec_mode" help:"cluster has Node workers share their ports, fork runs plain copies; auto is cluster for a Node script with instances"`
	Listen        Addresses `json:"listen" help:"addresses that the agent binds and passes to the app by LISTEN_FDS"`
	ReloadTimeout Duration  `json:"reload_timeout" help:"how long a reload waits for each replacement to be ready"`
	Health        *Health   `json:"health" flag:"-" help:"a check: one of http, tcp and exec, with interval (10s), timeout (5s) and failures (3)"`
	DependsOn     Texts     `json:"depends_on" help:"apps that must be ready first, and that stop last"`

	User  Principal `json:"user" flag:"uid" help:"the user to run as, by name or number; needs a root agent"`
	Group Principal `json:"group" flag:"gid" help:"the group to run as (default: the user's)"`

	Env          Env    `json:"env" flag:"-" help:"environment variables"`
	EnvFile      string `json:"env_file" help:"a file of NAME=value lines, read at each spawn and never stored"`
	FilterEnv    Filter `json:"filter_env" help:"drop the caller's variables whose names contain one of these; true drops all but PATH and HOME"`
	InstanceVar  string `json:"instance_var" help:"the variable that holds the instance's number"`
	IncrementVar string `json:"increment_var" help:"a numeric variable, such as PORT, that goes up by one with each instance"`

	MaxMemoryRestart Size         `json:"max_memory_restart" help:"restart when the tree's memory is above this size, such as 300M; none lifts it"`
	MaxCPUPercent    Percent      `json:"max_cpu_percent" help:"restart when the tree's CPU is above this percentage of one core; none lifts it"`
	LimitScope       LimitScope   `json:"limit_scope" flag:"-" help:"what the guards judge: tree, or leader for the spawned pid alone"`
	GuardWindow      Duration     `json:"guard_window" help:"trip only on an excess that lasts this long"`
	MemoryMetric     MemoryMetric `json:"memory_metric" help:"how memory is counted: rss, or pss to count shared pages once"`
	CgroupEnforce    bool         `json:"cgroup_enforce" help:"have the kernel enforce the two limits in a cgroup of the app's own"`
	SoftGuards       bool         `json:"soft_guards" help:"restart past the limits; false, with cgroup_enforce, leaves them to the kernel"`
	DenyGPU          bool         `json:"deny_gpu" help:"hide GPUs from the app"`

	RestartPolicy          RestartPolicy `json:"restart_policy" help:"which of its own exits restart the app: always, on-failure or never"`
	Autorestart            bool          `json:"autorestart" help:"restart the app when it exits; false means restart_policy never"`
	StopExitCodes          ExitCodes     `json:"stop_exit_codes" help:"exit codes that leave the app stopped"`
	RestartDelay           *Duration     `json:"restart_delay" help:"a fixed wait before each respawn (default: none, then a backoff from 100ms)"`
	ExpBackoffRestartDelay Duration      `json:"exp_backoff_restart_delay" help:"the first wait of a backoff that grows by half, up to 15s"`
	MinUptime              Duration      `json:"min_uptime" help:"a shorter run is unstable and counts toward max_restarts"`
	MaxRestarts            int           `json:"max_restarts" help:"unstable runs in a row before the app is errored; 0 never respawns"`

	Watch        Watch    `json:"watch" help:"restart when files change: true for the app's folder, or paths"`
	IgnoreWatch  Texts    `json:"ignore_watch" help:"names, paths, globs or /regexes/ not to watch, besides dot files, node_modules and the app's logs"`
	WatchDelay   Duration `json:"watch_delay" help:"how long changes must have ceased before the restart"`
	CronRestart  Schedule `json:"cron_restart" short:"c" help:"restart on this schedule: five fields, six with seconds first, or @daily and the like"`
	CronTimezone string   `json:"cron_timezone" help:"the schedule's time zone, such as Europe/Berlin (default: the host's)"`

	KillSignal          Signal   `json:"kill_signal" help:"the signal that asks the app to stop"`
	KillTimeout         Duration `json:"kill_timeout" short:"k" help:"how long a stop may take before SIGKILL"`
	ShutdownWithMessage bool     `json:"shutdown_with_message" help:"ask the app to stop with the message shutdown, not with kill_signal"`
	Treekill            bool     `json:"treekill" help:"make a stop reach members that left the process group"`
	WaitReady           bool     `json:"wait_ready" help:"stay launching until the app says that it is ready"`
	ListenTimeout       Duration `json:"listen_timeout" help:"how long to wait for readiness before going online anyway"`

	OutFile       string    `json:"out_file" flag:"output" short:"o" help:"the file for standard output (default: in the home's logs folder)"`
	ErrorFile     string    `json:"error_file" flag:"error" short:"e" help:"the file for standard error (default: in the home's logs folder)"`
	LogFile       LogFile   `json:"log_file" flag:"log" short:"l" help:"a further file that gets both streams; true puts it in the home's logs folder"`
	MergeLogs     bool      `json:"merge_logs" help:"have the app's instances share one pair of files"`
	DisableLogs   bool      `json:"disable_logs" help:"discard the app's output"`
	Time          bool      `json:"time" help:"put the time before each line"`
	LogDateFormat string    `json:"log_date_format" help:"put the time before each line in this format, such as YYYY-MM-DD HH:mm:ss"`
	LogType       LogType   `json:"log_type" help:"the form of the lines: text, or json for one object a line"`
	LogTarget     LogTarget `json:"log_target" help:"where output goes: file, or journal for the journal as well"`
	LogMaxSize    Size      `json:"log_max_size" help:"rotate a log at this size (default: 100M in the home, else never)"`
	LogKeep       int       `json:"log_keep" help:"how many rotated files to keep"`
	LogCompress   bool      `json:"log_compress" help:"gzip rotated files"`
}

// Default returns the settings of an app that sets nothing.
func Default() Spec {
	return Spec{
		Namespace:     "default",
		Autostart:     true,
		ExecMode:      ModeAuto,
		ReloadTimeout: Duration(time.Minute),
		InstanceVar:   "NODE_APP_INSTANCE",
		MemoryMetric:  MetricRSS,
		LimitScope:    ScopeTree,
		SoftGuards:    true,
		LogTarget:     LogToFile,
		LogType:       LogText,
		LogKeep:       5,
		RestartPolicy: RestartAlways,
		Autorestart:   true,
		MinUptime:     Duration(time.Second),
		MaxRestarts:   16,
		KillSignal:    Signal(syscall.SIGINT),
		KillTimeout:   Duration(1600 * time.Millisecond),
		ListenTimeout: Duration(3 * time.Second),
	}
}

// HomeLogMaxSize is the log_max_size of logs in the home, unless one is given.
const HomeLogMaxSize Size = 100 << 20

// Guarded reports whether the soft guards judge the app. They rest only where
// the kernel takes their place.
func (s *Spec) Guarded() bool { return s.SoftGuards || !s.CgroupEnforce }

// Files returns the settings that name a file, for making them absolute.
func (s *Spec) Files() []*string {
	files := []*string{&s.EnvFile, &s.PIDFile, &s.OutFile, &s.ErrorFile}
	if s.LogFile != LogInHome {
		files = append(files, (*string)(&s.LogFile))
	}
	return files
}
