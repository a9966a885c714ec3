package tail

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	must(t, err)
}

func last(t *testing.T, path string, lines int) *Log {
	t.Helper()
	log, err := Last(Source{Path: path}, lines)
	must(t, err)
	t.Cleanup(log.Close)
	return log
}

func wantPoll(t *testing.T, log *Log, want string) {
	t.Helper()
	var got strings.Builder
	must(t, log.Poll(&got))
	if got.String() != want {
		t.Fatalf("polled %q, want %q", &got, want)
	}
}

func TestLast(t *testing.T) {
	long := strings.Repeat("x", 3*blockSize) + "\n"
	for i, c := range []struct {
		text  string
		lines int
		want  string
	}{
		{"", 3, ""},
		{"a\nb\nc\n", 2, "b\nc\n"},
		{"a\nb\nc", 2, "b\nc"},
		{"a\nb\n", 9, "a\nb\n"},
		{"a\nb\n", 0, ""},
		{"a\n\n\n", 2, "\n\n"},
		{"a\n" + long + "b\n", 2, long + "b\n"},
	} {
		path := filepath.Join(t.TempDir(), "log")
		appendTo(t, path, c.text)
		var got strings.Builder
		must(t, last(t, path, c.lines).Drain(&got))
		if got.String() != c.want {
			t.Errorf("case %d: got %.40q, want %.40q", i, &got, c.want)
		}
	}
}

func TestLastReadsOnlyTheEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendTo(t, path, "")
	must(t, os.Truncate(path, 1<<40)) // a hole that no test could read through
	appendTo(t, path, "\na\nb\n")
	wantPoll(t, last(t, path, 2), "a\nb\n")
}

func TestDevicesAreLeftAlone(t *testing.T) {
	wantPoll(t, last(t, "/dev/zero", 2), "")
}

func TestANewFileIsReadFromItsStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log := last(t, path, 1)
	wantPoll(t, log, "")
	appendTo(t, path, "a\nb\n")
	wantPoll(t, log, "a\nb\n")
}

func TestAPartialLineWaitsOnePoll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log := last(t, path, 1)
	appendTo(t, path, "a\nb")
	wantPoll(t, log, "a\n")
	appendTo(t, path, "c\nd")
	wantPoll(t, log, "bc\n")
	wantPoll(t, log, "d")
}

func TestNoLineIsLostInSeveralRotations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendTo(t, path, "0\n")
	log := last(t, path, 0)
	appendTo(t, path, "1\n")
	for n := 2; n <= 4; n++ {
		for i := n - 2; i >= 0; i-- {
			must(t, os.Rename(log.rotated(i), log.rotated(i+1)))
		}
		appendTo(t, path, fmt.Sprintln(n))
	}
	wantPoll(t, log, "1\n2\n3\n4\n")
	wantPoll(t, log, "")
}

func TestTheOldFileIsReadUntilItsWriterMoves(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendTo(t, path, "a\n")
	log := last(t, path, 0)
	must(t, os.Rename(path, path+"-monday"))
	appendTo(t, path, "")
	wantPoll(t, log, "")
	appendTo(t, path+"-monday", "b\n")
	appendTo(t, path, "c\n")
	wantPoll(t, log, "b\nc\n")
}

func TestTruncation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendTo(t, path, "old\n")
	log := last(t, path, 0)
	must(t, os.WriteFile(path, []byte("longer than before\n"), 0o600))
	wantPoll(t, log, "longer than before\n")

	appendTo(t, path+".1", "longer than before\nunread\n") // as copytruncate leaves it
	must(t, os.WriteFile(path, []byte("new\n"), 0o600))
	wantPoll(t, log, "unread\nnew\n")
}

// pack does what gzip does to a file.
func pack(t *testing.T, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(text)
	must(t, err)
	must(t, packer.Close())
	appendTo(t, path+".gz", packed.String())
	must(t, os.Chtimes(path+".gz", time.Time{}, info.ModTime()))
	must(t, os.Remove(path))
}

func TestCompressedRotationsWithinOneTick(t *testing.T) {
	path, tick := filepath.Join(t.TempDir(), "log"), time.Now()
	appendTo(t, path, "1\n")
	log := last(t, path, 0)
	appendTo(t, path, "2\n")
	must(t, os.Rename(path, log.rotated(3)))
	for n, text := range map[int]string{4: "0\n", 3: "", 2: "3\n4\n", 1: "5\n6\n"} {
		appendTo(t, log.rotated(n), text)
		must(t, os.Chtimes(log.rotated(n), time.Time{}, tick))
		pack(t, log.rotated(n))
	}
	wantPoll(t, log, "2\n3\n4\n5\n6\n")
	wantPoll(t, log, "")
	appendTo(t, path, "7\n")
	wantPoll(t, log, "7\n")
}

func TestTruncationWithACompressedCopy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	appendTo(t, path, "old\n")
	log := last(t, path, 0)
	appendTo(t, path+".1", "old\nunread\n")
	pack(t, path+".1")
	must(t, os.WriteFile(path, []byte("new\n"), 0o600))
	wantPoll(t, log, "unread\nnew\n")
}
