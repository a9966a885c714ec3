// Package guest owns the tests that need systemd as PID 1 and cgroup v2. They
// install the .deb in a Debian 12 and a Debian 13 guest, and use it as a user would.
//
// They need root and QEMU, but not KVM, and change nothing on the host except
// 3pm-guest in the user's cache folder, where the first run builds the images.
// Each guest boots once, and runs its scripts in turn. To run one:
//
//	go test ./integration/guest -run TestGuests/bookworm/app/enforce_memory -v
//
// A script is a session in the language of [github.com/rogpeppe/go-internal/testscript].
// Those in testdata/each run as root and again as the ordinary user, app. Those in
// testdata/once begin as root. A script starts with no agent and no home, in
// ~/work, which holds its own files and the test apps.
//
// # Commands
//
// As with ssh, the words of a LINE are joined by spaces and given to the guest's
// bash. $NAME is the script's variable, and in single quotes the guest's.
//
//	run LINE               run a line, which must succeed; after !, fail
//	3pm LINE               short for run 3pm LINE
//	root LINE              like run, in a session of root's
//	prints REGEXP LINE     the line succeeds, and its stdout matches
//	json TERM...           the terms hold for the last stdout
//	row TARGET TERM...     the terms hold for `3pm show TARGET --json`
//	await [!] CHECK ARG... retry one of the above until it holds, for at most 90 s
//	save VAR               set VAR to the last stdout, trimmed
//	as USER                go on as another user
//	logout                 end the user's session; the next line logs in again
//	reboot                 reboot the guest
//
// A term is a jq filter that must give true, or VAR:=FILTER, which sets a variable.
//
// $USER is the user, $DIR the path of their ~/work, and $MANAGER is --system or
// --user, for systemctl and journalctl. The condition [root] holds in a script
// that began as root.
//
// # Waiting
//
// Emulation is slow and uneven, so scripts await conditions and read the kernel's
// counters. None sleeps or times anything.
package guest
