package listen_test

import (
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"threepm/agent/internal/keep"
	"threepm/agent/internal/listen"
)

func newTable(t *testing.T, inherited keep.Set) (*listen.Table, *keep.Store) {
	kept := keep.NewStore(nil, inherited, slog.New(slog.DiscardHandler))
	table := listen.NewTable(kept)
	t.Cleanup(func() {
		for id := range 3 {
			release(table, id)
		}
	})
	return table, kept
}

func release(table *listen.Table, id int) {
	table.Retain(id, func(uint64) bool { return false })
	table.CloseUnheld()
}

// occupy listens on a loopback port of the kernel's choice.
func occupy(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func freeAddress(t *testing.T) string {
	listener := occupy(t)
	defer listener.Close()
	return listener.Addr().String()
}

func acquire(table *listen.Table, app string, id int, gen uint64, address string) error {
	fd, err := table.Acquire(listen.Holder{App: app, ID: id, Gen: gen}, listen.Address{HostPort: address})
	if err != nil {
		return err
	}
	return syscall.Close(fd)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkOpen(t *testing.T, address string, want bool) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	if (err == nil) != want {
		t.Errorf("connecting to %s: %v; want it open: %t", address, err, want)
	}
}

func TestSocketClosesWithItsLastHolder(t *testing.T) {
	table, _ := newTable(t, nil)
	address := freeAddress(t)
	must(t, acquire(table, "web", 0, 1, address))
	must(t, acquire(table, "web", 1, 1, address))
	release(table, 0)
	checkOpen(t, address, true)
	release(table, 1)
	checkOpen(t, address, false)
}

func TestRowKeepsWhatItsIncarnationLeft(t *testing.T) {
	table, _ := newTable(t, nil)
	old := freeAddress(t)
	must(t, acquire(table, "web", 0, 1, old))
	table.Bequeath(0, 1)
	moved := freeAddress(t)
	must(t, acquire(table, "web", 0, 2, moved))
	checkOpen(t, old, true)

	if !table.Retain(0, func(gen uint64) bool { return gen == 2 }) {
		t.Error("no hold ended")
	}
	table.CloseUnheld()
	checkOpen(t, old, false)
	if held := table.Held(0); !slices.Equal(held, []string{moved}) {
		t.Errorf("the row holds %q, want %s", held, moved)
	}
}

func TestAppMovesToAnotherHost(t *testing.T) {
	table, _ := newTable(t, nil)
	address := freeAddress(t)
	everywhere := strings.TrimPrefix(address, "127.0.0.1")
	must(t, acquire(table, "web", 0, 1, address))
	if err := acquire(table, "web", 0, 2, everywhere); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("got %v while the old worker serves, want EADDRINUSE", err)
	}
	table.Bequeath(0, 1)
	must(t, acquire(table, "web", 0, 3, everywhere))
	checkOpen(t, address, true)
}

func TestAMoveOutlastsTheKeepersCopy(t *testing.T) {
	table, _ := newTable(t, nil)
	address := freeAddress(t)
	keepers, err := table.Acquire(listen.Holder{App: "web", Gen: 1}, listen.Address{HostPort: address})
	must(t, err)
	table.Bequeath(0, 1)
	time.AfterFunc(5*time.Millisecond, func() { syscall.Close(keepers) })
	must(t, acquire(table, "web", 0, 2, strings.TrimPrefix(address, "127.0.0.1")))
}

func TestPortInUse(t *testing.T) {
	table, _ := newTable(t, nil)
	foreign, own := occupy(t).Addr().String(), freeAddress(t)
	must(t, acquire(table, "web", 0, 1, own))
	for address, want := range map[string]string{
		foreign: "cannot listen on " + foreign + ": address already in use",
		own:     "cannot listen on " + own + ": address already in use, by the app web",
	} {
		if err := acquire(table, "other", 1, 1, address); !errors.Is(err, syscall.EADDRINUSE) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if held := table.Held(1); len(held) > 0 {
		t.Errorf("the refused row holds %q", held)
	}
}

func TestNextAgentTakesOver(t *testing.T) {
	last, kept := newTable(t, nil)
	address := freeAddress(t)
	must(t, acquire(last, "web", 0, 1, address))
	inherited := keep.Set{}
	must(t, kept.Lend(func(open keep.Set) (err error) {
		for name, fd := range open {
			inherited[name], err = keep.DupFD(fd)
		}
		return err
	}))
	release(last, 0)

	next, _ := newTable(t, inherited)
	next.Restore(listen.Holder{App: "web", Gen: 1}, address)
	next.Restore(listen.Holder{App: "web", Gen: 1}, "127.0.0.1:1") // it was not kept
	if held := next.Held(0); !slices.Equal(held, []string{address}) {
		t.Errorf("the row holds %q, want %s", held, address)
	}
	must(t, acquire(next, "web", 0, 2, address))
	release(next, 0)
	checkOpen(t, address, false)
}
