package ledger

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/internal/spawn"
	"threepm/policy"
	"threepm/procfs"
)

const boot = "this boot"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entry(id int) Entry {
	return Entry{
		ID:        id,
		State:     policy.State{Wanted: true, Gen: 3, Current: policy.Incarnation{Gen: 3, Phase: policy.Settled}},
		Processes: []spawn.Record{{Lineage: "3f9c2a17e4b80d51", Gen: 3, Leader: procfs.Identity{PID: 100 + id, Start: 7}}},
	}
}

func open(t testing.TB, path, bootID string) (*Ledger, Contents) {
	t.Helper()
	l, contents, err := Open(path, bootID)
	check(t, err)
	t.Cleanup(func() { l.disk.file.Close() })
	return l, contents
}

// begin returns a new ledger that holds the entries, in order.
func begin(t testing.TB, entries ...Entry) (l *Ledger, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "ledger")
	l, _ = open(t, path, boot)
	check(t, l.Begin(boot, []string{"first"}))
	for _, e := range entries {
		l.Put(e)
		check(t, l.Flush())
	}
	return l, path
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func holds(t *testing.T, path string, entries ...Entry) {
	t.Helper()
	want := map[int]Entry{}
	for _, e := range entries {
		want[e.ID] = e
	}
	_, contents := open(t, path, boot)
	if diff := cmp.Diff(want, contents.Entries); diff != "" {
		t.Errorf("the entries (-want +got):\n%s", diff)
	}
}

func TestTheLastWordOnEachRowComesBack(t *testing.T) {
	l, path := begin(t, entry(0), entry(1), entry(2))
	l.Put(Entry{ID: 0}) // shorter than what it replaces
	l.Remove(1)
	l.Remove(2)
	l.Put(entry(2))
	l.Put(entry(3))
	l.Remove(3)
	select {
	case <-l.Changed():
	default:
		t.Error("nothing says that there is something to flush")
	}
	check(t, l.Flush())
	holds(t, path, Entry{ID: 0}, entry(2))
}

func TestSlotsAreReusedByThisAgentAndTheNext(t *testing.T) {
	l, path := begin(t, entry(0), entry(1), entry(2))
	l.Remove(0)
	l.Remove(1)
	check(t, l.Flush())
	l.Put(entry(3))
	check(t, l.Flush())
	l, _ = open(t, path, boot)
	l.Put(entry(4))
	l.Put(Entry{ID: 2})
	check(t, l.Flush())
	holds(t, path, Entry{ID: 2}, entry(3), entry(4))
	if size := len(read(t, path)); size != 4*slotSize {
		t.Errorf("the file has %d bytes, want a header and three slots", size)
	}
}

func TestNothingOfAnotherBootComesBack(t *testing.T) {
	_, path := begin(t, entry(0), entry(1))
	l, contents := open(t, path, "next boot")
	if len(contents.Entries)+len(contents.Lineages) > 0 {
		t.Errorf("got %+v", contents)
	}
	check(t, l.Begin(boot, nil))
	holds(t, path)
}

func TestANewerFormatIsRefusedAndLeftUntouched(t *testing.T) {
	_, path := begin(t, entry(0))
	data := bytes.Replace(read(t, path), fmt.Append(nil, `"version":`, Version), []byte(`"version":9`), 1)
	check(t, os.WriteFile(path, data, 0o600))
	if _, _, err := Open(path, boot); err == nil || !strings.Contains(err.Error(), "newer 3pm") || !bytes.Equal(read(t, path), data) {
		t.Errorf("got %v, want a refusal that changes nothing", err)
	}
}

func TestADamagedSlotCostsOnlyItself(t *testing.T) {
	_, path := begin(t, entry(0), entry(1), entry(2))
	data := read(t, path)
	clear(data[slotSize : slotSize+10])
	check(t, os.WriteFile(path, data[:len(data)-slotSize+10], 0o600))
	holds(t, path, entry(1))
}

func TestTheLatestLineagesAreRemembered(t *testing.T) {
	l, path := begin(t)
	var lineages []string
	for i := range 500 {
		lineages = append(lineages, fmt.Sprintf("%016x", i))
	}
	check(t, l.Begin(boot, lineages))
	_, contents := open(t, path, boot)
	if diff := cmp.Diff(lineages[500-maxLineages:], contents.Lineages); diff != "" {
		t.Error(diff)
	}
}

func TestAnOverLongErrorIsCutAndItsRowKept(t *testing.T) {
	for _, unit := range []string{"x", "\x01", "报"} {
		long := entry(0)
		long.State.LastFailure.Error = strings.Repeat(unit, slotSize)
		_, path := begin(t, long, entry(1))
		long.State.LastFailure.Error = strings.Repeat(unit, maxError/len(unit)) + "…"
		holds(t, path, long, entry(1))
	}
}

func TestWhatAFlushCouldNotWriteIsWrittenByTheNext(t *testing.T) {
	l, path := begin(t, entry(0), entry(1))
	readOnly, err := os.Open(path)
	check(t, err)
	defer readOnly.Close()
	writable := l.disk.file
	l.disk.file = readOnly
	l.Put(Entry{ID: 0})
	l.Remove(1)
	if l.Flush() == nil {
		t.Fatal("the flush did not fail")
	}
	l.disk.file = writable
	check(t, l.Flush())
	holds(t, path, Entry{ID: 0})
}

// Whatever a slot holds, its neighbour is read and the ledger can be carried on.
func FuzzOpen(f *testing.F) {
	_, path := begin(f, entry(1), entry(0))
	whole := read(f, path)
	f.Add(whole[slotSize:2*slotSize], "no script")
	f.Add([]byte(`{"id":-1,"state":{"current":7}}`), strings.Repeat("<", 400))
	f.Fuzz(func(t *testing.T, slot []byte, failure string) {
		data := bytes.Clone(whole)
		copy(data[slotSize:2*slotSize], append(bytes.Clone(slot), bytes.Repeat([]byte{' '}, slotSize)...))
		path := filepath.Join(t.TempDir(), "ledger")
		check(t, os.WriteFile(path, data, 0o600))
		l, _ := open(t, path, boot)
		l.Put(Entry{ID: 9, State: policy.State{LastFailure: policy.SpawnFailed{Gen: 1, Error: failure}}})
		check(t, l.Flush())
		_, contents := open(t, path, boot)
		got := contents.Entries[9].State.LastFailure
		if !cmp.Equal(contents.Entries[0], entry(0)) || got.Gen != 1 {
			t.Errorf("got %+v", contents.Entries)
		}
		if utf8.ValidString(failure) && !strings.HasPrefix(failure, strings.TrimSuffix(got.Error, "…")) {
			t.Errorf("%q came back as %q", failure, got.Error)
		}
	})
}

func TestAHeaderThatCouldNotBeWrittenIsTriedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger")
	l, _, err := Open(path, boot)
	check(t, err)
	writable := l.disk.file
	l.disk.file, err = os.Open(path) // which refuses writes, as a full disk does
	check(t, err)
	if l.Begin(boot, []string{"first"}) == nil || l.Reserve(1) == nil {
		t.Fatal("a write that failed went unreported")
	}
	l.disk.file = writable
	check(t, l.Reserve(3))
	if info, err := os.Stat(path); err != nil || info.Size() != 4*slotSize {
		t.Errorf("the header and three slots: %v, %v", info, err)
	}
	if _, contents, err := Open(path, boot); err != nil || len(contents.Lineages) != 1 || len(contents.Entries) != 0 {
		t.Errorf("got %+v, %v", contents, err)
	}
}
