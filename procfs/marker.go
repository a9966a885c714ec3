package procfs

import (
	"bytes"
	"errors"
	"strconv"
	"time"
)

const (
	lineageVar = "THREEPM_BOOT"
	idVar      = "THREEPM_ID"
	genVar     = "THREEPM_GEN"
)

// ErrNoEnviron reports an environment that reads as empty. It may not stay so:
// that is how every process looks for a moment during an exec.
var ErrNoEnviron = errors.New("the environment is empty")

// Marker names an incarnation. It travels in the environment, so it outlasts
// every other link between a process and the leader it descends from.
type Marker struct {
	Lineage string
	ID      int
	Gen     uint64
}

// Environ returns the marker as NAME=value entries.
func (m Marker) Environ() []string {
	return []string{
		lineageVar + "=" + m.Lineage,
		idVar + "=" + strconv.Itoa(m.ID),
		genVar + "=" + strconv.FormatUint(m.Gen, 10),
	}
}

// parseMarker returns the marker in a block of NUL-separated entries, or the
// zero Marker if any part of it is missing or malformed.
func parseMarker(environ []byte) Marker {
	lineage := getenv(environ, lineageVar)
	if lineage == "" {
		return Marker{}
	}
	id, idErr := strconv.Atoi(getenv(environ, idVar))
	gen, genErr := strconv.ParseUint(getenv(environ, genVar), 10, 64)
	if idErr != nil || genErr != nil {
		return Marker{}
	}
	return Marker{Lineage: lineage, ID: id, Gen: gen}
}

// getenv returns the first value of name, as getenv(3) would.
func getenv(environ []byte, name string) string {
	for entry := range bytes.SplitSeq(environ, []byte{0}) {
		if key, value, ok := bytes.Cut(entry, []byte{'='}); ok && string(key) == name {
			return string(value)
		}
	}
	return ""
}

// Leaders returns, for each marker of the lineage, the oldest live session
// leader that carries it. It scans the process table once.
func Leaders(lineage string) (map[Marker]Identity, error) {
	leaders := make(map[Marker]Identity)
	err := eachMarked(lineage, func(marker Marker, stat Stat) {
		if oldest, ok := leaders[marker]; stat.Session == stat.PID && (!ok || stat.Compare(oldest) < 0) {
			leaders[marker] = stat.Identity
		}
	})
	return leaders, err
}

// Extinct reports whether no live process carries a marker of the lineage. It
// scans the process table once.
func Extinct(lineage string) bool {
	found := false
	err := eachMarked(lineage, func(Marker, Stat) { found = true })
	return err == nil && !found
}

func eachMarked(lineage string, visit func(Marker, Stat)) error {
	pids, err := PIDs()
	var r Reader
	for _, pid := range pids {
		if marker, err := r.settledMarker(pid); err == nil && marker != (Marker{}) && marker.Lineage == lineage {
			if stat, err := r.Stat(pid); err == nil && !stat.Zombie {
				visit(marker, stat)
			}
		}
	}
	return err
}

// settledMarker is [Reader.Marker], but waits for a young leader that may be in
// the middle of an exec.
func (r *Reader) settledMarker(pid int) (Marker, error) {
	const young, patience = uint64(5 * time.Second / Tick), 200 * time.Millisecond
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		marker, err := r.Marker(pid)
		if !errors.Is(err, ErrNoEnviron) || time.Since(start) > patience {
			return marker, err
		}
		if stat, _ := r.Stat(pid); stat.Zombie || stat.Session != pid || stat.Start+young < Uptime() {
			return marker, err
		}
	}
}
