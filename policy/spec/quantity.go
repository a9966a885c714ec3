package spec

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Size is a number of bytes. Zero is unset.
type Size int64

const (
	// none lifts a limit.
	none      = "none"
	sizeUnits = "BKMGT"
	// JSON readers hold whole numbers exactly only up to here.
	maxSize = 1 << 53
)

// decode reads a size as people type it: 512, 300M, 300MB, 300m, 1.5G or
// 512 MiB. Every unit is a power of 1024.
func (s *Size) decode(value any) error {
	text, _ := asScalar(value)
	if text == none {
		*s = 0
		return nil
	}
	text = strings.ToUpper(strings.TrimSpace(text))
	digits := strings.TrimRight(text, sizeUnits+"I")
	n, isNumber := asNumber(digits)
	unit := unitBytes(text[len(digits):])
	forgottenUnit := unit == 1 && n != math.Trunc(n) // 1.5 is not a byte and a half
	n *= unit
	if !isNumber || forgottenUnit || n < 1 || n > maxSize {
		return wrong(value, "a size above 0, such as 300M or 1.5G")
	}
	*s = Size(n)
	return nil
}

// unitBytes returns the bytes in a unit such as M, MB, MI or MIB, or 0 for no such unit.
func unitBytes(unit string) float64 {
	if unit == "" || unit == "B" {
		return 1
	}
	power := strings.IndexByte(sizeUnits, unit[0])
	if power < 1 || !slices.Contains([]string{"", "B", "I", "IB"}, unit[1:]) {
		return 0
	}
	return math.Pow(1024, float64(power))
}

// String returns the exact size in the largest unit that divides it.
func (s Size) String() string {
	if s == 0 {
		return ""
	}
	power := 0
	for s%1024 == 0 && power < len(sizeUnits)-1 {
		s /= 1024
		power++
	}
	return strconv.FormatInt(int64(s), 10) + sizeUnits[power:power+1]
}

// Rounded returns the size to three figures or so, for people: 312M, 1.5G.
func (s Size) Rounded() string {
	n, power := float64(s), 0
	for n >= 1023.5 && power < len(sizeUnits)-1 {
		n /= 1024
		power++
	}
	decimals := 0
	if n < 99.95 {
		decimals = 1
	}
	return strings.TrimSuffix(strconv.FormatFloat(n, 'f', decimals, 64), ".0") + sizeUnits[power:power+1]
}

// MarshalJSON writes bytes, or null when unset.
func (s Size) MarshalJSON() ([]byte, error) { return numberOrNull(float64(s)), nil }

// A Percent is a share of one core: 100 is one core saturated. Zero is unset.
type Percent float64

func (p *Percent) decode(value any) error {
	text, _ := asScalar(value)
	n, ok := asNumber(strings.TrimSuffix(text, "%"))
	if text != none && (!ok || n <= 0) {
		return wrong(value, "a finite number > 0")
	}
	*p = Percent(n)
	return nil
}

func (p Percent) String() string {
	if p == 0 {
		return ""
	}
	return strconv.FormatFloat(float64(p), 'f', -1, 64)
}

// MarshalJSON writes the number, or null when unset.
func (p Percent) MarshalJSON() ([]byte, error) { return numberOrNull(float64(p)), nil }

func numberOrNull(n float64) []byte {
	if n == 0 {
		return []byte("null")
	}
	return strconv.AppendFloat(nil, n, 'f', -1, 64)
}

// A Duration is a time in whole milliseconds.
type Duration time.Duration

// Sums of a few durations and a clock reading must not overflow.
const maxDuration = 10 * 365 * 24 * time.Hour

// decode reads a time as people type it: bare milliseconds, or with units, such
// as 500ms, 5s, "5 s" or 1m30s.
func (d *Duration) decode(value any) error {
	text, _ := asScalar(value)
	if _, bare := asNumber(text); bare {
		text += "ms"
	}
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || parsed < 0 || parsed > maxDuration || parsed%time.Millisecond != 0 {
		return wrong(value, `whole milliseconds, or a time such as "500ms", "5s" or "2m"`)
	}
	*d = Duration(parsed)
	return nil
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

// MarshalJSON writes milliseconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendInt(nil, d.Std().Milliseconds(), 10), nil
}

// UnmarshalJSON reads milliseconds, or a time with units.
func (d *Duration) UnmarshalJSON(data []byte) error { return unmarshal(data, d) }

// Instances says how many rows an app has: that many when positive, that many
// fewer than there are CPUs when negative. Zero is unset, and means one.
type Instances int

const (
	// PerCPU is one instance for each CPU.
	PerCPU Instances = math.MinInt32
	// MaxRows is the most rows that one agent takes.
	MaxRows = 10_000
)

func (i *Instances) decode(value any) error {
	n, err := asInt(value, -MaxRows, MaxRows)
	switch {
	case value == "max", err == nil && n == 0:
		*i = PerCPU
	case err != nil:
		return wrong(value, `"max" or a whole number up to 10000`)
	default:
		*i = Instances(n)
	}
	return nil
}

// Count returns the number of rows on a host with the given number of CPUs.
func (i Instances) Count(cpus int) int {
	switch {
	case i == PerCPU:
		return cpus
	case i < 0:
		return max(1, cpus+int(i))
	default:
		return int(i.orOne())
	}
}

func (i Instances) orOne() Instances {
	if i == 0 {
		return 1
	}
	return i
}

func (i Instances) String() string {
	if i == PerCPU {
		return "max"
	}
	return strconv.Itoa(int(i.orOne()))
}

// MarshalJSON writes the number, or "max".
func (i Instances) MarshalJSON() ([]byte, error) {
	if i == PerCPU {
		return []byte(`"max"`), nil
	}
	return []byte(i.String()), nil
}

// UnmarshalJSON reads a number, or "max".
func (i *Instances) UnmarshalJSON(data []byte) error { return unmarshal(data, i) }
