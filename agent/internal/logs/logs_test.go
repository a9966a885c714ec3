package logs

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"threepm/agent/internal/keep"
	"threepm/agent/internal/poll"
	"threepm/policy/spec"
)

// A rig is a relay in a scratch folder.
type rig struct {
	testing.TB
	*Relay
	dir string
}

func newRig(t testing.TB) *rig {
	t.Helper()
	poller, err := poll.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { poller.Close() })
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	return &rig{t, New(dir, poller, keep.NewStore(nil, nil, log), log), dir}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) route(id int, patch spec.Patch) Route {
	r.Helper()
	s, err := spec.Default().With(patch)
	r.must(err)
	s.Name = "app"
	return RouteFor(&s, r.dir, id, 1)
}

// start returns the ends of a new incarnation of an app called "app".
func (r *rig) start(id int, patch spec.Patch) (stdout, stderr *os.File) {
	r.Helper()
	r.must(r.Direct(r.route(id, patch), nil))
	out, errs, err := r.Ends(id)
	r.must(err)
	stdout, stderr = os.NewFile(uintptr(out), "stdout"), os.NewFile(uintptr(errs), "stderr")
	r.Cleanup(func() {
		stdout.Close()
		stderr.Close()
		r.must(r.Close(id))
	})
	return stdout, stderr
}

func (r *rig) say(w io.Writer, text string) {
	if _, err := io.WriteString(w, text); err != nil {
		r.Error(err)
	}
}

// dribble writes text in pieces that ignore its lines.
func (r *rig) dribble(w io.Writer, text string) {
	for piece := range slices.Chunk([]byte(text), 3001) {
		r.say(w, string(piece))
	}
}

func (r *rig) read(name string) string {
	r.Helper()
	text, err := os.ReadFile(r.path(name))
	r.must(err)
	if strings.HasSuffix(name, gzipped) {
		unpacked, err := gzip.NewReader(bytes.NewReader(text))
		r.must(err)
		text, err = io.ReadAll(unpacked)
		r.must(err)
	}
	return string(text)
}

func (r *rig) want(name, want string) {
	r.Helper()
	if got := r.read(name); got != want {
		r.Errorf("%s has %d bytes, %.200q; want %d, %.200q", name, len(got), got, len(want), want)
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting for %s", what)
		}
	}
}

func (r *rig) names(pattern string) (names []string) {
	paths, _ := filepath.Glob(r.path(pattern))
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func numberedLines(label string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%s %06d\n", label, i)
	}
	return text.String()
}

// linesOf returns the lines of text that start with prefix.
func linesOf(text, prefix string) string {
	var found strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			found.WriteString(line)
		}
	}
	return found.String()
}

func TestRoutes(t *testing.T) {
	for _, c := range []struct {
		patch spec.Patch
		rows  int
		want  string
	}{
		{spec.Patch{}, 1, "/h/a%2Fb-out.log /h/a%2Fb-error.log /dev/null"},
		{spec.Patch{"log_file": true}, 2, "/h/a%2Fb-out-7.log /h/a%2Fb-error-7.log /h/a%2Fb-7.log"},
		{spec.Patch{"log_file": "/x.log", "merge_logs": true}, 2, "/h/a%2Fb-out.log /h/a%2Fb-error.log /x.log"},
		{spec.Patch{"out_file": "/o.log", "error_file": "/e.txt"}, 2, "/o-7.log /e.txt /dev/null"},
		{spec.Patch{"out_file": "/o.log", "log_file": true, "disable_logs": true}, 1, "/dev/null /dev/null /dev/null"},
	} {
		s, err := spec.Default().With(c.patch)
		if err != nil {
			t.Fatal(err)
		}
		s.Name = "a/b"
		route := RouteFor(&s, "/h", 7, c.rows)
		if got := route.Out.Path + " " + route.Error.Path + " " + route.Both.Path; got != c.want {
			t.Errorf("%v: got %s, want %s", c.patch, got, c.want)
		}
	}
}

func TestRotationKeepsEveryLineWhole(t *testing.T) {
	for _, c := range []struct {
		name, suffix, stamp string
		patch               spec.Patch
	}{
		{"plain", "", "", spec.Patch{}},
		{"compressed", gzipped, "", spec.Patch{"log_compress": true}},
		{"decorated", "", "at: ", spec.Patch{"log_date_format": "[at]"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			c.patch["log_max_size"], c.patch["log_keep"] = "55K", "100"
			stdout, _ := r.start(0, c.patch)
			r.dribble(stdout, numberedLines("line", 100_000))
			r.Settle(0)
			r.await("compression", func() bool { return c.suffix == "" || len(r.names("*[0-9w]")) == 0 })
			rotations := len(r.names("app-out.log.*"))
			var all strings.Builder
			for n := rotations; n > 0; n-- {
				text := r.read(numbered("app-out.log", n) + c.suffix)
				if over := len(text) - 55<<10; over < 0 || over > 20 || !strings.HasSuffix(text, "\n") {
					t.Errorf("file %d has %d bytes, and ends in %q", n, len(text), text[len(text)-5:])
				}
				all.WriteString(text)
			}
			if rotations < 20 || all.String()+r.read("app-out.log") != numberedLines(c.stamp+"line", 100_000) {
				t.Errorf("after %d rotations the lines are not as they were written", rotations)
			}
		})
	}
}

func TestKeepAndFlush(t *testing.T) {
	r := newRig(t)
	patch := spec.Patch{"log_max_size": "1K", "log_keep": "2", "log_file": true}
	stdout, _ := r.start(0, patch)
	line := func(c string) string { return strings.Repeat(c, 1100) + "\n" }
	r.say(stdout, line("a")+line("b")+line("c")+line("d"))
	r.Settle(0)
	r.want("app-out.log.2", line("b"))
	r.want("app.log.1", line("c"))
	r.want("app-out.log", line("d"))
	if names := r.names("*.3"); names != nil {
		t.Errorf("%s kept", names)
	}
	r.must(r.Empty(r.route(0, patch), nil))
	r.say(stdout, "new\n")
	r.Settle(0)
	r.want("app-out.log", "new\n")
	r.want("app.log", "new\n")
	if names := r.names("*.log.*"); names != nil {
		t.Errorf("%s outlived the flush", names)
	}
}

func TestLoggingResumesByItself(t *testing.T) {
	r := newRig(t)
	stdout, _ := r.start(0, spec.Patch{})
	r.must(os.Remove(r.path("app-out.log")))
	r.must(os.Symlink("/dev/full", r.path("app-out.log")))
	lost := numberedLines("lost", 200_000)
	r.say(stdout, lost)
	r.Settle(0)
	r.must(os.Remove(r.path("app-out.log")))
	r.say(stdout, "back\n")
	r.Settle(0)
	r.want("app-out.log", "back\n")
	if got := r.Dropped(0); got != int64(len(lost)) {
		t.Errorf("dropped %d bytes, want %d", got, len(lost))
	}
}

func TestOneFailingFileSparesTheOther(t *testing.T) {
	r := newRig(t)
	stdout, _ := r.start(0, spec.Patch{"out_file": "/dev/full", "log_file": true})
	r.say(stdout, "kept\n")
	r.Settle(0)
	r.want("app.log", "kept\n")
	if got := r.Dropped(0); got != 5 {
		t.Errorf("dropped %d bytes, want 5", got)
	}
}

func TestAFIFOsReaderHoldsUpNobody(t *testing.T) {
	r := newRig(t)
	r.must(syscall.Mkfifo(r.path("pipe"), 0o600))
	stdout, _ := r.start(0, spec.Patch{"out_file": r.path("pipe")})
	r.say(stdout, "no reader\n")
	r.Settle(0)

	reader, err := os.OpenFile(r.path("pipe"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	r.must(err)
	defer reader.Close()
	r.say(stdout, numberedLines("unread", 500_000))
	r.Settle(0)
	if r.Dropped(0) < 6e6 {
		t.Errorf("dropped only %d bytes", r.Dropped(0))
	}

	_, err = reader.Read(make([]byte, floodPipeSize)) // all that it holds
	r.must(err)
	got := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(reader)
		got <- text
	}()
	for _, line := range []string{"one\n", "two\n"} { // with no end of file between them
		r.say(stdout, line)
		r.Settle(0)
	}
	r.must(r.Close(0))
	if text := string(<-got); strings.TrimPrefix(text, "\n") != "one\ntwo\n" {
		t.Errorf("the reader that caught up got %q", text)
	}
}

func TestAHugeLineCostsBoundedMemory(t *testing.T) {
	for _, patch := range []spec.Patch{{}, {"time": true}} {
		r := newRig(t)
		stdout, _ := r.start(0, patch)
		piece := bytes.Repeat([]byte("x"), 1<<20)
		for range 32 {
			_, err := stdout.Write(piece)
			r.must(err)
		}
		var memory runtime.MemStats
		runtime.GC()
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > 12<<20 {
			t.Errorf("%v: the heap holds %d bytes", patch, memory.HeapAlloc)
		}
		r.say(stdout, "\n")
		r.Settle(0)
		if text := r.read("app-out.log"); len(text)-strings.Index(text, "x") != 32<<20+1 {
			t.Errorf("%v: the line has %d bytes", patch, len(text))
		}
	}
}

func TestASharedFileTakesWholeLines(t *testing.T) {
	for _, key := range []string{"out_file", "log_file"} {
		r := newRig(t)
		var writers sync.WaitGroup
		texts := map[string]string{}
		for id := range 3 {
			stdout, stderr := r.start(id, spec.Patch{key: r.path("all"), "error_file": r.path("all")})
			for i, end := range []*os.File{stdout, stderr} {
				label := fmt.Sprint("w", id, i)
				text := numberedLines(label, 10_000) + numberedLines(label+strings.Repeat("x", 200_000), 3)
				texts[label] = text
				writers.Go(func() { r.dribble(end, text) })
			}
		}
		writers.Wait()
		for id := range 3 {
			r.Settle(id)
		}
		all := r.read("all")
		for label, want := range texts {
			if got := linesOf(all, label); got != want {
				t.Errorf("%s: %s has %d bytes, want %d", key, label, len(got), len(want))
			}
		}
	}
}

func TestAnAppMayAppendToItsOwnLog(t *testing.T) {
	r := newRig(t)
	stdout, _ := r.start(0, spec.Patch{"out_file": r.path("own")})
	own, err := os.OpenFile(r.path("own"), os.O_WRONLY|os.O_APPEND, 0)
	r.must(err)
	defer own.Close()
	for i := range 20_000 {
		r.say(stdout, fmt.Sprintf("piped %06d\n", i))
		r.say(own, fmt.Sprintf("direct %06d\n", i))
	}
	r.Settle(0)
	for _, label := range []string{"piped", "direct"} {
		if linesOf(r.read("own"), label) != numberedLines(label, 20_000) {
			t.Errorf("%s lines are missing", label)
		}
	}
}

func TestAPartialLineIsStampedOnce(t *testing.T) {
	r := newRig(t)
	r.must(os.WriteFile(r.path("app.log"), []byte("torn"), 0o600))
	stdout, stderr := r.start(0, spec.Patch{"log_date_format": "[T]", "log_file": true})
	r.say(stdout, "one\ntw")
	r.await("the partial line", func() bool { return r.read("app-out.log") == "T: one\nT: tw" })
	r.say(stderr, "oops\n")
	r.Settle(0)
	r.say(stdout, "o\nlast")
	r.Settle(0)
	r.want("app-out.log", "T: one\nT: two\nT: last")
	r.want("app.log", "torn\nT: one\nT: tw\nT: oops\nT: o\nT: last")

	stdout, _ = r.start(0, spec.Patch{"time": true, "log_date_format": "[T]"})
	r.say(stdout, "again\n")
	r.Settle(0)
	if got := r.read("app-out.log"); !regexp.MustCompile(`last\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d: again\n$`).MatchString(got) {
		t.Errorf("after a respawn: %q", got)
	}
}

func TestJSONHasAnObjectForEachLine(t *testing.T) {
	r := newRig(t)
	_, stderr := r.start(4, spec.Patch{"log_type": "json"})
	long := strings.Repeat("€", 400_000)
	r.dribble(stderr, "a \"b\"\n\n"+long+"\npartial")
	r.Settle(4)
	var messages []string
	for line := range strings.Lines(r.read("app-error.log")) {
		var got struct {
			Message, Type string
			Timestamp     time.Time
			ID            int    `json:"process_id"`
			App           string `json:"app_name"`
		}
		r.must(json.Unmarshal([]byte(line), &got))
		if got.Type != "err" || got.ID != 4 || got.App != "app" || got.Timestamp.IsZero() {
			t.Errorf("wrong origin in %.200q", line)
		}
		messages = append(messages, got.Message)
	}
	last := len(messages) - 1
	if messages[0] != `a "b"` || messages[1] != "" || strings.Join(messages[2:last], "") != long || messages[last] != "partial" {
		t.Errorf("got %.20q", messages)
	}
}

func TestMirror(t *testing.T) {
	r := newRig(t)
	var out, errs bytes.Buffer
	r.Mirror(&out, &errs)
	stdout, stderr := r.start(0, spec.Patch{"log_date_format": "[T]", "log_file": r.path("mine")})
	quiet, _ := r.start(1, spec.Patch{"disable_logs": true})
	other, _ := r.start(2, spec.Patch{"out_file": Discard})
	for _, write := range []struct {
		id   int
		end  *os.File
		text string
	}{{0, stdout, "a\nb"}, {0, stdout, "c\nd"}, {0, stderr, "e\n"}, {1, quiet, "f\n"}, {2, other, "g\n"}} {
		r.say(write.end, write.text)
		r.Settle(write.id)
	}
	if out.String() != "T: a\nT: bc\nT: d\ng\n" || errs.String() != "T: e\n" {
		t.Errorf("mirrored %q and %q", &out, &errs)
	}
	r.want("mine", "T: a\nT: bc\nT: d\nT: e\n")
	if names, tail := r.names("*.log"), r.Settle(0); names != nil || !slices.Equal(tail, []string{"e"}) {
		t.Errorf("the home has %q, and the tail is %q", names, tail)
	}
}

func TestAFileThatIsTheMirrorGetsEachLineOnce(t *testing.T) {
	r := newRig(t)
	console, err := os.Create(r.path("console"))
	r.must(err)
	defer console.Close()
	stdout, _ := r.start(0, spec.Patch{"out_file": r.path("console")})
	r.Mirror(console, console)
	r.say(stdout, "once\n")
	r.Settle(0)
	r.want("console", "once\n")
}

func TestTheTailIsTheIncarnationsOwn(t *testing.T) {
	for _, patch := range []spec.Patch{{}, {"error_file": Discard}, {"disable_logs": true}, {"log_type": "json", "log_file": true}} {
		r := newRig(t)
		stdout, stderr := r.start(0, patch)
		r.say(stdout, "out\n")
		r.dribble(stderr, numberedLines("err", 1000)+"last")
		if got := r.Settle(0); len(got) != tailLines || got[0] != "err 000971" || got[29] != "last" {
			t.Errorf("%v: the tail is %q", patch, got)
		}
		r.start(0, patch)
		if got := r.Settle(0); len(got) > 0 {
			t.Errorf("%v: a silent incarnation's tail is %q", patch, got)
		}
	}
}
