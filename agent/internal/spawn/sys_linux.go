//go:build !portable

package spawn

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"threepm/policy"
	"threepm/procfs"
)

// sharedDir is where a root agent puts the script for apps that run as other
// users or may turn into them, as those cannot look into its home.
const sharedDir = "/run/3pm"

// ownProgram is this very program, even after an upgrade has replaced its file.
func ownProgram() string { return "/proc/self/exe" }

// BecomeSubreaper makes this process the parent of its descendants' orphans.
func BecomeSubreaper() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// Socketpair returns connected Unix sockets that no child inherits by accident.
func Socketpair(kind int) ([2]int, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	return ends, os.NewSyscallError("socketpair", err)
}

// silentInput returns a pipe that never ends, as its reader is also its writer.
// Dev servers and watchers take the end of their input for a request to exit.
func silentInput() (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer unix.Close(ends[0])
	defer unix.Close(ends[1])
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, 1) // it only spares the user's quota of pipes
	return unix.Open("/proc/self/fd/"+strconv.Itoa(ends[0]), unix.O_RDWR|unix.O_CLOEXEC, 0)
}

// notifySocket binds a socket for sd_notify. Its address is abstract, so that an
// app of any user reaches it; each message says who sent it.
func notifySocket(marker procfs.Marker) (fd int, address string, err error) {
	address = fmt.Sprintf("@3pm/%s/%d/%d/%s", marker.Lineage, marker.ID, marker.Gen, rand.Text()[:8])
	if fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return 0, "", err
	}
	if err := errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1), unix.Bind(fd, &unix.SockaddrUnix{Name: address})); err != nil {
		unix.Close(fd)
		return 0, "", err
	}
	return fd, address, nil
}

// unbind has nothing to do: an abstract address goes with its socket.
func unbind(int) {}

// receiveFrom reads a notification, or nothing if its sender is not the user.
// Descriptors that came with it find no room, and the kernel closes them.
func receiveFrom(uid, fd int, text []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, controlLen, _, _, err := unix.Recvmsg(fd, text, control, 0)
	if err != nil {
		return 0, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlLen]); len(messages) > 0 { // unreadable is unknown
		if sender, err := unix.ParseUnixCredentials(&messages[0]); err == nil && (int(sender.Uid) == uid || uid == 0) {
			return n, nil
		}
	}
	return 0, nil
}

func openPidfd(pid int) (int, error) { return unix.PidfdOpen(pid, 0) }

func isChild(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// pidfdExit returns the status of a process that has exited. Linux 6.15 and
// later record it, once the parent has reaped the process.
func pidfdExit(pidfd int) policy.Exit {
	const patience = time.Second // for a parent that is slow to reap
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		err := unix.IoctlPidfdInfo(pidfd, &info)
		if err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0 {
			return exitOf(syscall.WaitStatus(info.Exit_code))
		}
		if err != nil || time.Since(start) > patience {
			return policy.Exit{Unknown: true}
		}
	}
}

// firstOpenPort is the lowest port that any user may bind.
func firstOpenPort() int {
	port := 1024
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start") // else it is the usual one
	_, _ = fmt.Sscan(string(text), &port)
	return port
}
