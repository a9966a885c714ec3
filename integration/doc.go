// Package integration owns the script tests, which drive the real 3pm and
// 3pm-agent as a user would.
//
// Each file in testdata/script is one session in the language of
// [github.com/rogpeppe/go-internal/testscript], named topic first. To run one:
//
//	go test ./integration -run TestScripts/guard_memory -v
//
// A script starts in a scratch folder, $WORK, with a $THREEPM_HOME of its own, a
// sampler that ticks every 100 ms, testdata/apps in apps and docs/examples in
// examples. Its agent is killed at the end. It fails if a process outlives
// that, or if the race detector finds anything in the programs.
//
// # Commands
//
// Beside testscript's own there are:
//
//	3pm ARG...               run the CLI, which must exit 0; after !, exit 1
//	exits N PROGRAM ARG...   run a program, which must exit N
//	need TOOL...             skip unless the tools are installed; with CI=true, fail
//	port VAR                 set VAR to a free loopback port
//	signal NAME PID          signal one of the script's own processes
//	await [!] CHECK ARG...   retry a check until it holds, for at most 30 s
//
// The checks also stand alone, with or without a !:
//
//	alive PID                      the process runs
//	json TERM...                   the terms hold for the last stdout
//	row TARGET TERM...             the terms hold for `3pm show TARGET --json`
//	prints REGEXP PROGRAM ARG...   the program succeeds, and its stdout matches
//
// row and prints run in $WORK with the environment that the script began with.
//
// A term is PATH=VALUE, PATH!=VALUE, PATH>NUMBER, PATH<NUMBER or PATH~REGEXP.
// VAR:=PATH sets a variable instead. A path is keys and indices joined by dots,
// such as processes.0.pid; length is an array's, and a lone dot is the whole
// value. Strings compare bare, and anything else as compact JSON. A number may
// end in M for MiB.
//
// The condition [cgroup2] holds where /sys/fs/cgroup is cgroup v2, [exitinfo]
// where the kernel tells the exit status of an adopted app, [pidns] where unshare
// can make a PID namespace, [root] for root, and [portable] under -tags portable,
// which builds the programs with the code that macOS runs.
//
// # Waiting
//
// No script sleeps. To show that something does not happen, await the state that
// would cause it and then the row's uptime_ms.
package integration
