package cgroup

import (
	"fmt"
	"strconv"
	"strings"
)

// maxAppLength keeps a leaf's name, and a unit's made from it, under 255 bytes.
const maxAppLength = 128

// A Name identifies the leaf of one incarnation.
type Name struct {
	App      string
	ID       int
	Instance int
	Lineage  string
	Gen      uint64
}

// String returns <name>-<id>-<instance>-<lineage>-g<gen>, in characters that
// are safe in a path and in a unit's name.
func (n Name) String() string {
	app := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, n.App)
	return fmt.Sprintf("%.*s-%d-%d-%s-g%d", maxAppLength, app, n.ID, n.Instance, n.Lineage, n.Gen)
}

// ParseName reads a leaf's name. It reports false for any other directory's.
func ParseName(text string) (Name, bool) {
	parts := strings.Split(text, "-")
	app := len(parts) - 4
	if app < 1 {
		return Name{}, false
	}
	n := Name{App: strings.Join(parts[:app], "-"), Lineage: parts[app+2]}
	// A part that is no number reads as 0, and fails the comparison below.
	n.ID, _ = strconv.Atoi(parts[app])
	n.Instance, _ = strconv.Atoi(parts[app+1])
	n.Gen, _ = strconv.ParseUint(strings.TrimPrefix(parts[app+3], "g"), 10, 64)
	return n, n.String() == text
}

// Precedes reports whether n is an earlier incarnation of the same row.
func (n Name) Precedes(later Name) bool {
	return n.ID == later.ID && n.Instance == later.Instance && n.Lineage == later.Lineage && n.Gen < later.Gen
}
