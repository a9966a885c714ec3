package keep

import (
	"cmp"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
)

const (
	// BequestVariable tells a new agent that its parent is about to [Set.Bequeath]
	// on the link. The environment could not name thousands of descriptors.
	BequestVariable = "THREEPM_BEQUEST"
	// Bequeathed is the message that follows the last descriptor of a bequest.
	Bequeathed = "YIELDED=1"
	// firstInherited is where sd_listen_fds's protocol puts the first descriptor.
	firstInherited = 3
)

// Bequeath sends the whole set to one who will [Set.Receive] it.
func (s Set) Bequeath(heir *Keeper) error {
	for name, fd := range s {
		if err := heir.Store(name, fd); err != nil {
			return err
		}
	}
	return heir.Notify(Bequeathed)
}

// Inherit returns what a keeper passed to this process. It clears the variables
// that say so, which would mislead the next program.
func Inherit() Set {
	self := strconv.Itoa(os.Getpid())
	names := os.Getenv("LISTEN_FDNAMES")
	listed := names != "" && cmp.Or(os.Getenv("LISTEN_PID"), self) == self
	link, err := strconv.Atoi(os.Getenv(LinkVariable))
	bequeathed := err == nil && os.Getenv(BequestVariable) != ""
	for _, name := range []string{"LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", BequestVariable} {
		os.Unsetenv(name)
	}
	set := Set{}
	switch {
	case bequeathed:
		_ = set.receiveOn(link) // apps are adopted even if the parent has died
	case listed:
		for i, name := range strings.Split(names, ":") {
			syscall.CloseOnExec(firstInherited + i)
			set[name] = firstInherited + i
		}
	}
	return set
}

// receiveOn is [Set.Receive] for a blocking socket, which it leaves so.
func (s Set) receiveOn(fd int) error {
	file, err := Open(fd, "link")
	if err != nil {
		return err
	}
	defer syscall.SetNonblock(fd, false) //nolint:errcheck // it cannot fail on an open descriptor
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = s.Receive(conn.(*net.UnixConn))
	return err
}
