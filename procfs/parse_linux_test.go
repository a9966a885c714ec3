package procfs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	oracle "github.com/prometheus/procfs"
)

// fixture gives prometheus/procfs one file of process 1 to read.
func fixture(t *testing.T, name string, content []byte) oracle.Proc {
	t.Helper()
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "1"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, "1", name), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return must(must(oracle.NewFS(root)).Proc(1))
}

// FuzzStat varies all that a process controls in a line of the kernel's format.
func FuzzStat(f *testing.F) {
	f.Add("node", false, int32(7), int32(8), uint32(150), uint32(94234), uint32(359))
	f.Add("a) Z 9 (b\n", true, int32(0), int32(-1), uint32(0), uint32(1), uint32(0))
	f.Fuzz(func(t *testing.T, name string, zombie bool, ppid, group int32, ticks, start, pages uint32) {
		state := map[bool]string{false: "S", true: "Z"}[zombie]
		line := fmt.Appendf(nil, "1 (%s) %s %d %d 5 0 -1 4194560 105 0 0 0 11 12 %d 3 20 0 1 0 %d 3133440 %d%s\n",
			name, state, ppid, group, ticks, start, pages, strings.Repeat(" 0", 28))
		o := must(fixture(t, "stat", line).Stat())
		want := Stat{
			Identity: Identity{PID: 1, Start: o.Starttime},
			PPID:     o.PPID, Group: o.PGRP, Session: o.Session, Zombie: o.State == "Z",
			Reaped:   time.Duration(o.CUTime+o.CSTime) * Tick,
			Resident: int64(o.ResidentMemory()),
		}
		if got, headless, err := parseStat(1, line); got != want || headless || err != nil {
			t.Errorf("parseStat(%q) = %+v, %v, %v; want %+v", line, got, headless, err, want)
		}
	})
}

func FuzzStatm(f *testing.F) {
	f.Add(uint32(765), uint32(403))
	f.Fuzz(func(t *testing.T, size, pages uint32) {
		line := fmt.Appendf(nil, "%d %d 375 5 0 123 0\n", size, pages)
		want := int64(must(fixture(t, "statm", line).Statm()).ResidentBytes())
		if got, err := parseStatm(line); got != want || err != nil {
			t.Errorf("parseStatm(%q) = %d, %v; want %d", line, got, err, want)
		}
	})
}

func FuzzUID(f *testing.F) {
	f.Add("Uid:\t5\t5", uint16(1000), uint16(0))
	f.Fuzz(func(t *testing.T, name string, uid, effective uint16) {
		name = strings.ReplaceAll(name, "\n", `\n`) // as the kernel escapes it
		status := fmt.Appendf(nil, "Name:\t%s\nUid:\t%d\t%d\t0\t0\nGid:\t1\t1\t1\t1\n", name, uid, effective)
		want := int(must(fixture(t, "status", status).NewStatus()).UIDs[0])
		if got, err := parseUID(status); got != want || err != nil {
			t.Errorf("parseUID(%q) = %d, %v; want %d", status, got, err, want)
		}
	})
}

func FuzzMarker(f *testing.F) {
	f.Add("THREEPM_BOOT=a=b\x00THREEPM_ID=0\x00THREEPM_GEN=2\x00THREEPM_GEN=3")
	f.Add("X=THREEPM_BOOT=a\x00THREEPM_ID=0\x00THREEPM_GEN=2")
	f.Add("THREEPM_BOOT=a\x00THREEPM_IDLE=0\x00THREEPM_GEN=2")
	f.Add("THREEPM_BOOT=a\x00THREEPM_ID=1\x00THREEPM_GEN=-2")
	f.Fuzz(func(t *testing.T, entries string) {
		environ := []byte(entries + "\x00")
		env := make(map[string]string)
		for _, entry := range must(fixture(t, "environ", environ).Environ()) {
			name, value, ok := strings.Cut(entry, "=")
			if _, repeated := env[name]; ok && !repeated {
				env[name] = value
			}
		}
		var want Marker
		id, idErr := strconv.Atoi(env[idVar])
		gen, genErr := strconv.ParseUint(env[genVar], 10, 64)
		if env[lineageVar] != "" && idErr == nil && genErr == nil {
			want = Marker{env[lineageVar], id, gen}
		}
		if got := parseMarker(environ); got != want {
			t.Errorf("parseMarker(%q) = %v, want %v", environ, got, want)
		}
	})
}

// FuzzMalformed holds that no input panics a parser, and that one with too few
// fields is refused.
func FuzzMalformed(f *testing.F) {
	for _, seed := range []string{"", ")", "1 (a) S 1 2 3", "\nUid:\t"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		spaces := bytes.Count(data, []byte{' '})
		if _, _, err := parseStat(1, data); err == nil && spaces < fieldResident-fieldState {
			t.Errorf("parseStat accepted %q", data)
		}
		if _, err := parseStatm(data); err == nil && spaces == 0 {
			t.Errorf("parseStatm accepted %q", data)
		}
		if _, err := parseUID(data); err == nil && !bytes.ContainsAny(data, "0123456789") {
			t.Errorf("parseUID accepted %q", data)
		}
	})
}

// BenchmarkStat is the reason for this package's own parser.
func BenchmarkStat(b *testing.B) {
	b.Run("reader", func(b *testing.B) {
		b.ReportAllocs()
		var r Reader
		for b.Loop() {
			must(r.Stat(1))
		}
	})
	b.Run("prometheus", func(b *testing.B) {
		b.ReportAllocs()
		proc := must(oracle.NewProc(1))
		for b.Loop() {
			must(proc.Stat())
		}
	})
}
