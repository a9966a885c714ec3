package keep

import (
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A parent is the keeper's side, on a notify socket of the test's own.
type parent struct {
	t      *testing.T
	conn   *net.UnixConn
	keeper *Keeper
	held   Set
}

func newParent(t *testing.T) *parent {
	t.Helper()
	t.Chdir(t.TempDir()) // an address must be short
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "notify"})
	check(t, err)
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	t.Setenv(LinkVariable, "")
	t.Setenv("NOTIFY_SOCKET", "notify")
	keeper, err := FindKeeper()
	check(t, err)
	p := &parent{t, conn, keeper, Set{}}
	t.Cleanup(func() {
		conn.Close()
		syscall.Close(keeper.fd)
		for _, fd := range p.held {
			syscall.Close(fd)
		}
	})
	return p
}

// holds takes in every message so far, and checks the names that are kept.
func (p *parent) holds(want ...string) {
	p.t.Helper()
	check(p.t, p.keeper.Notify("READY=1"))
	state, err := p.held.Receive(p.conn)
	check(p.t, err)
	if got := slices.Sorted(maps.Keys(p.held)); state != "READY=1" || !slices.Equal(got, want) {
		p.t.Fatalf("the keeper heard %q and holds %q, want %q", state, got, want)
	}
}

// pipe returns a pipe's reader, and the only descriptor of its other end.
func pipe(t *testing.T) (reader *os.File, fd int) {
	t.Helper()
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	t.Cleanup(func() { reader.Close() })
	check(t, reader.SetDeadline(time.Now().Add(10*time.Second)))
	fd, err = Dup(writer)
	check(t, err)
	return reader, fd
}

// ends checks what a pipe has carried, and that no copy of its other end is open.
func ends(t *testing.T, reader *os.File, want string) {
	t.Helper()
	if got, err := io.ReadAll(reader); err != nil || string(got) != want {
		t.Errorf("read %q, %v; want %q and the end", got, err, want)
	}
}

func TestTheKeepersCopyOutlivesTheAgentsAndEndsAtClose(t *testing.T) {
	p := newParent(t)
	store := NewStore(p.keeper, nil, slog.New(slog.DiscardHandler))
	reader, fd := pipe(t)
	store.Deposit("o1", fd)
	syscall.Close(fd)
	p.holds("o1")
	file, err := Open(p.held["o1"], "o1")
	check(t, err)
	_, err = file.WriteString("still open")
	check(t, errors.Join(err, file.Close()))
	store.Close("o1")
	p.holds()
	ends(t, reader, "still open")
}

func TestADescriptorReplacesOneOfItsNameAtTheKeeper(t *testing.T) {
	p := newParent(t)
	first, firstFD := pipe(t)
	_, secondFD := pipe(t)
	for _, fd := range []int{firstFD, secondFD} {
		check(t, p.keeper.Store("o1", fd))
		syscall.Close(fd)
	}
	p.holds("o1")
	ends(t, first, "")
}

func TestWhatTheNextAgentDoesNotClaimIsClosed(t *testing.T) {
	p := newParent(t)
	claimed, claimedFD := pipe(t)
	unclaimed, unclaimedFD := pipe(t)
	check(t, errors.Join(p.keeper.Store("o1", claimedFD), p.keeper.Store("o2", unclaimedFD)))
	store := NewStore(p.keeper, Set{"o1": claimedFD, "o2": unclaimedFD}, slog.New(slog.DiscardHandler))
	if fd, ok := store.Claim("o1"); !ok || fd != claimedFD {
		t.Fatalf("claimed %d, %t; want %d", fd, ok, claimedFD)
	}
	if _, ok := store.Claim("o1"); ok {
		t.Error("a descriptor was claimed twice")
	}
	store.CloseUnclaimed()
	p.holds("o1")
	ends(t, unclaimed, "")
	store.Close("o1")
	p.holds()
	ends(t, claimed, "")
}

func TestAStoreWorksWithoutItsKeeper(t *testing.T) {
	lost := newParent(t)
	lost.conn.Close()
	t.Setenv("NOTIFY_SOCKET", "")
	none, err := FindKeeper()
	check(t, err)
	for keeper, warns := range map[*Keeper]bool{none: false, lost.keeper: true} {
		var log strings.Builder
		store := NewStore(keeper, nil, slog.New(slog.NewTextHandler(&log, nil)))
		reader, fd := pipe(t)
		store.Keep("o1", fd)
		check(t, store.Lend(func(set Set) error {
			_, err := syscall.Write(set["o1"], []byte("lent"))
			return err
		}))
		store.Close("o1")
		ends(t, reader, "lent")
		if strings.Contains(log.String(), "cannot reach the keeper") != warns {
			t.Errorf("the log says %q, want a warning: %t", &log, warns)
		}
	}
}

func TestInheritFindsWhatSystemdPassedToThisProcessAlone(t *testing.T) {
	passed := Set{"socket": 3, "o1": 4, "e1": 5}
	for pid, want := range map[int]Set{os.Getpid(): passed, os.Getpid() + 1: {}} {
		t.Setenv("LISTEN_FDNAMES", "socket:o1:e1")
		t.Setenv("LISTEN_PID", strconv.Itoa(pid))
		if got := Inherit(); !maps.Equal(got, want) || os.Getenv("LISTEN_FDNAMES")+os.Getenv("LISTEN_PID") != "" {
			t.Errorf("LISTEN_PID=%d: got %v, want %v and the variables cleared", pid, got, want)
		}
	}
}

func TestABequestMayHaveMoreNamesThanAVariableHolds(t *testing.T) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(ends[0])
	defer syscall.Close(ends[1])
	set := Set{}
	for i := range 600 {
		set[strings.Repeat("n", 250)+strconv.Itoa(i)] = syscall.Stderr
	}
	sent := make(chan error)
	go func() { sent <- set.Bequeath(NewKeeper(ends[0])) }()
	t.Setenv(LinkVariable, strconv.Itoa(ends[1]))
	t.Setenv(BequestVariable, "1")
	got := Inherit()
	for _, fd := range got {
		syscall.Close(fd)
	}
	if err := <-sent; err != nil || len(got) != len(set) || os.Getenv(BequestVariable) != "" {
		t.Errorf("got %d of %d descriptors (%v), want all and the variable cleared", len(got), len(set), err)
	}
}
