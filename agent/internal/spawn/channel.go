package spawn

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"threepm/agent/internal/listen"
	"threepm/policy"
	"threepm/procfs"
)

// maxMessage is the longest line that can be meant for the agent. Apps send
// other things too, of any size; those are read and dropped.
const maxMessage = 1024

// A message is what the preload says on the channel, which speaks Node's IPC
// protocol: lines of JSON. Node hides those whose cmd starts with NODE_ from the app.
type message struct {
	Cmd string `json:"cmd"`
	// The rest is about a socket that a worker asks for.
	Request  int    `json:"request"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
	IPv6Only bool   `json:"ipv6Only"`
}

// addChannel gives the app Node's channel. One in any language can write "ready" to it.
func (l *launch) addChannel() (*line, error) {
	ends, err := Socketpair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	l.env["NODE_CHANNEL_FD"] = l.addFile(ends[1])
	return &line{fd: ends[0]}, nil
}

// addNotify gives the app a socket for sd_notify.
func (l *launch) addNotify(marker procfs.Marker) (*line, error) {
	fd, address, err := notifySocket(marker)
	if err != nil {
		return nil, fmt.Errorf("cannot make the socket for sd_notify: %w", err)
	}
	l.env["NOTIFY_SOCKET"] = address
	return &line{fd: fd}, nil
}

// hear starts reporting what the app says.
func (p *Process) hear(report func(policy.Event)) {
	var errs [2]error
	var reader io.Reader
	if p.channel != nil {
		if reader, errs[0] = p.channel.open(&p.spawner.reporting, readStream); errs[0] == nil {
			go readMessages(reader, func(text []byte) { p.answer(text, report) })
		}
	}
	if p.notify != nil {
		fromApp := func(fd int, into []byte) (int, error) { return receiveFrom(p.account.UID(), fd, into) }
		if reader, errs[1] = p.notify.open(&p.spawner.reporting, fromApp); errs[1] == nil {
			go p.readNotifications(reader, report)
		}
	}
	if err := errors.Join(errs[:]...); err != nil {
		p.spawner.Log.Warn("cannot hear the app", "app", p.plan.Spec.Name, "error", err)
	}
}

func readStream(fd int, into []byte) (int, error) {
	n, err := syscall.Read(fd, into)
	if n == 0 {
		return 0, io.EOF
	}
	return n, err
}

// readMessages calls handle with each short line until r ends.
func readMessages(r io.Reader, handle func(line []byte)) {
	lines := bufio.NewReaderSize(r, maxMessage)
	for whole := true; ; {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		if whole && err == nil {
			handle(bytes.TrimSpace(line))
		}
		whole = err == nil
	}
}

func (p *Process) readNotifications(r io.Reader, report func(policy.Event)) {
	for text := make([]byte, maxMessage); ; {
		n, err := r.Read(text)
		if err != nil {
			return
		}
		if slices.Contains(strings.Split(string(text[:n]), "\n"), "READY=1") {
			report(policy.Ready{Gen: p.plan.Marker.Gen})
		}
	}
}

func (p *Process) answer(text []byte, report func(policy.Event)) {
	gen := p.plan.Marker.Gen
	var m message
	switch {
	case string(text) == `"ready"`:
		report(policy.Ready{Gen: gen})
	case json.Unmarshal(text, &m) != nil:
	case m.Cmd == "NODE_3PM_DRAINED":
		report(policy.Drained{Gen: gen})
	case m.Cmd == "NODE_3PM_BOUND":
		report(policy.Bound{Gen: gen})
	case m.Cmd == "NODE_3PM_LISTEN":
		if err := p.handOver(m); err != nil {
			report(policy.ListenFailed{Gen: gen, Error: err.Error()})
			errno, _ := errors.AsType[syscall.Errno](err)
			p.channel.send(fmt.Sprintf(`{"cmd":"NODE_3PM_SOCKET","request":%d,"code":%q}`, m.Request, cmp.Or(unix.ErrnoName(errno), "EINVAL")), nil)
		} else {
			report(policy.Listening{Gen: gen})
		}
	}
}

// handOver sends a worker the socket that it asks for.
func (p *Process) handOver(m message) error {
	address := net.JoinHostPort(m.Host, strconv.Itoa(m.Port))
	// A root agent must not bind what the app's user could not. With listen, root chose the port.
	if p.account.UID() != os.Geteuid() && m.Port < firstOpenPort() {
		return fmt.Errorf("cannot listen on %s: %w", address, syscall.EACCES)
	}
	fd, err := p.spawner.Sockets.Acquire(p.plan.holder(), listen.Address{HostPort: address, IPv6Only: m.IPv6Only})
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	// Node takes the socket as it comes. On a blocking one, each worker that loses
	// the race for a connection would stand still in accept until the next.
	if err := syscall.SetNonblock(fd, true); err != nil {
		return fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	p.channel.send(fmt.Sprintf(`{"cmd":"NODE_HANDLE","type":"net.Native","msg":{"cmd":"NODE_3PM_SOCKET","request":%d}}`, m.Request), syscall.UnixRights(fd))
	return nil // a worker that did not get it asks again
}

// Tell says a word to the app. With no channel to say it on, it does the next best thing.
func (p *Process) Tell(word policy.Word) {
	switch word {
	case policy.WordServe:
		p.channel.send(`{"cmd":"NODE_3PM_SERVE"}`, nil)
	case policy.WordDrain:
		if !p.channel.send(`{"cmd":"NODE_3PM_DRAIN"}`, nil) {
			p.report(policy.Drained{Gen: p.plan.Marker.Gen})
		}
	case policy.WordShutdown:
		if !p.channel.send(`"shutdown"`, nil) {
			p.Signal(syscall.Signal(p.plan.Spec.KillSignal))
		}
	}
}
