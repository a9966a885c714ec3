package spec

import (
	"reflect"
	"syscall"
	"testing"
	"time"
)

func parse[T any](text string) (T, error) {
	var value T
	err := decode(reflect.ValueOf(&value).Elem(), text)
	return value, err
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Size{
		"512": 512, "512B": 512, "100K": 100 << 10, "100kb": 100 << 10,
		"300M": 300 << 20, "300MB": 300 << 20, "300m": 300 << 20, "300Mi": 300 << 20,
		"512 MiB": 512 << 20, " 1G ": 1 << 30, "1.5G": 3 << 29, ".5K": 512, "2T": 2 << 40,
	} {
		if got, err := parse[Size](text); got != want || err != nil {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "M", "0", "0M", "-1M", "1.5", "1.5B", "0.0001K", "1,5G", "300X", "300MM", "300BM", "300I", "3 0M",
		"NaN", "InfM", "1e30", "9000000T",
	} {
		if got, err := parse[Size](text); err == nil {
			t.Errorf("%q is %d, want an error", text, got)
		}
	}
}

func TestSizeText(t *testing.T) {
	for _, tt := range []struct {
		size           Size
		exact, rounded string
	}{
		{0, "", "0B"},
		{1000, "1000B", "1000B"},
		{1536, "1536B", "1.5K"},
		{1<<20 - 1, "1048575B", "1M"},
		{300 << 20, "300M", "300M"},
		{300<<20 + 1<<10, "307201K", "300M"},
		{3 << 29, "1536M", "1.5G"},
		{1 << 50, "1024T", "1024T"},
	} {
		if exact, rounded := tt.size.String(), tt.size.Rounded(); exact != tt.exact || rounded != tt.rounded {
			t.Errorf("%d bytes read %q and %q, want %q and %q", tt.size, exact, rounded, tt.exact, tt.rounded)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"512", "300M", "1.5G", "512 MiB", "8192T", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := parse[Size](text)
		if err != nil {
			return
		}
		if again, err := parse[Size](size.String()); size <= 0 || again != size {
			t.Errorf("%q is %d, which prints as %s and reads back as %d, %v", text, size, size, again, err)
		}
	})
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "1600": 1600 * time.Millisecond, "500ms": 500 * time.Millisecond, "1.5s": 1500 * time.Millisecond,
		"5s": 5 * time.Second, "5 s": 5 * time.Second, "5S": 5 * time.Second, "1m30s": 90 * time.Second, "2h": 2 * time.Hour,
	} {
		if got, err := parse[Duration](text); got.Std() != want || err != nil {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "s", "-1", "-5s", "1.5", "10us", "soon", "NaN", "Inf", "100000h", "99999999999999999999"} {
		if got, err := parse[Duration](text); err == nil {
			t.Errorf("%q is %v, want an error", text, got)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"0", "1600", "1.5s", "1m30s", "87600h", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parse[Duration](text)
		if err != nil {
			return
		}
		if again, err := parse[Duration](d.String()); d < 0 || again != d || err != nil {
			t.Errorf("%q is %v, which reads back as %v, %v", text, d, again, err)
		}
	})
}

func TestParseSignal(t *testing.T) {
	for text, want := range map[string]syscall.Signal{
		"SIGTERM": syscall.SIGTERM, "term": syscall.SIGTERM, "sigHup": syscall.SIGHUP, "15": syscall.SIGTERM,
		"": 0, "0": 0, "65": 0, "-9": 0, "SIGNOPE": 0,
	} {
		if got, err := ParseSignal(text); got != Signal(want) || (err != nil) != (want == 0) {
			t.Errorf("ParseSignal(%q) = %v, %v; want %d", text, got, err, want)
		}
	}
}

func TestInstancesCount(t *testing.T) {
	const cpus = 4
	for instances, want := range map[Instances]int{0: 1, 1: 1, 9: 9, PerCPU: 4, -1: 3, -4: 1, -9: 1} {
		if got := instances.Count(cpus); got != want {
			t.Errorf("%v instances on %d CPUs = %d rows, want %d", instances, cpus, got, want)
		}
	}
}
