// Package service owns what the agent's systemd service is: its name and its
// settings, which the packaged units, `3pm startup` and the transient service
// share. It speaks no D-Bus, so that the CLI need not link any.
package service

import (
	"fmt"
	"hash/fnv"
	"math"
	"strconv"
	"strings"
	"time"
)

// Name is the name of the installed service, for the system and for a user.
const Name = "3pm-agent.service"

// TransientName is the name of the service that a command starts for a home
// which the installed one does not serve.
func TransientName(home string) string {
	const maxHint = 64
	hint := strings.Join(strings.FieldsFunc(home, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "-")
	sum := fnv.New32a()
	sum.Write([]byte(home))
	return fmt.Sprintf("3pm-agent-%s-%08x.service", hint[max(0, len(hint)-maxHint):], sum.Sum32())
}

// A Definition is what differs from one agent's service to the next.
type Definition struct {
	User  bool     // it belongs to a user's systemd, not the system's
	Agent string   // the absolute path of 3pm-agent
	CLI   string   // the absolute path of 3pm
	Env   []string // NAME=value
}

// A Setting is one line of a unit file, and the same as a transient unit takes it.
type Setting struct {
	Key, Text  string
	Why        string // a comment for the file
	Properties []Property
}

// A Property is a unit's property by its name and type on D-Bus.
type Property struct {
	Name  string
	Value any
}

// A Command is an Exec line as D-Bus takes it.
type Command struct {
	Path          string
	Args          []string
	IgnoreFailure bool
}

// ExitStatuses is a set of ways to exit, as D-Bus takes it.
type ExitStatuses struct{ Codes, Signals []int32 }

const (
	// KeptFiles is room for four descriptors for each of 10,000 rows, and to spare.
	KeptFiles = 65536
	// openFiles is systemd's own hard limit, which a user's service cannot pass.
	openFiles = 524288
	// panicked is how a Go program exits after a panic or a fatal signal.
	panicked = 2
)

// Unit returns the settings of the [Unit] section.
func (d Definition) Unit() []Setting {
	settings := []Setting{
		word("Description", "3pm process manager"),
		span("StartLimitIntervalSec", 0).because("However often the agent crashes, the apps need the next one."),
	}
	if !d.User {
		after := []string{"network.target", "network-online.target", "remote-fs.target", "nss-lookup.target", "nss-user-lookup.target"}
		settings = append(settings, plain("After", strings.Join(after, " "), after).
			because("At shutdown this also stops the apps while they still have the network."))
	}
	return settings
}

// Service returns the settings of the [Service] section.
func (d Definition) Service() []Setting {
	settings := []Setting{word("Type", "notify"), command("ExecStart", d.Agent), command("ExecReload", d.CLI, "update")}
	if len(d.Env) > 0 {
		settings = append(settings, plain("Environment", quoteAll(d.Env), d.Env))
	}
	return append(settings,
		Setting{Key: "Delegate", Text: "cpu memory", Properties: []Property{{"DelegateControllers", []string{"cpu", "memory"}}}},
		word("KillMode", "process").because("The agent stops its apps itself, and they outlive its crash."),
		span("TimeoutStopSec", 10*time.Minute),
		word("OOMPolicy", "continue").because("One app's memory or threads are no reason to harm the others."),
		plain("TasksMax", "infinity", uint64(math.MaxUint64)),
		word("Restart", "on-abnormal").because("After a signal, a hang or a panic; not after `3pm kill` or a refusal to start."),
		plain("RestartForceExitStatus", strconv.Itoa(panicked), ExitStatuses{Codes: []int32{panicked}}),
		span("RestartSec", 0),
		span("WatchdogSec", time.Minute),
		plain("FileDescriptorStoreMax", strconv.Itoa(KeptFiles), uint32(KeptFiles)).
			because("systemd holds the apps' pipes from one agent to the next."),
		Setting{
			Key: "LimitNOFILE", Text: strconv.Itoa(openFiles),
			Why:        "It can pass on only as many as the soft limit allows. Apps get a soft limit of 1024.",
			Properties: []Property{{"LimitNOFILE", uint64(openFiles)}, {"LimitNOFILESoft", uint64(openFiles)}},
		},
	)
}

func (s Setting) because(why string) Setting {
	s.Why = why
	return s
}

// plain is a setting whose property has the same name.
func plain(key, text string, value any) Setting {
	return Setting{Key: key, Text: text, Properties: []Property{{key, value}}}
}

// word is a setting whose value is the same text in a file and on D-Bus.
func word(key, text string) Setting { return plain(key, text, text) }

// span is a time: FooSec in a file, and FooUSec on D-Bus.
func span(key string, d time.Duration) Setting {
	property := Property{strings.TrimSuffix(key, "Sec") + "USec", uint64(d.Microseconds())}
	return Setting{Key: key, Text: fmt.Sprint(d.Seconds()), Properties: []Property{property}}
}

func command(key string, argv ...string) Setting {
	return plain(key, quoteAll(argv), []Command{{Path: argv[0], Args: argv}})
}
