package logs

import (
	"bytes"
	"maps"
	"strings"
	"sync"
	"testing"

	"threepm/policy/spec"
)

// BenchmarkRelay measures the app's bytes, in lines of 100, from its write to their file.
func BenchmarkRelay(b *testing.B) {
	for _, load := range []struct {
		name           string
		writers, lines int // lines in one write
	}{{"flood", 1, 640}, {"short", 1, 1}, {"crowd", 100, 40}} {
		for _, form := range []struct {
			name  string
			patch spec.Patch
		}{{"plain", nil}, {"time", spec.Patch{"time": true}}, {"json", spec.Patch{"log_type": "json"}}} {
			b.Run(load.name+"/"+form.name, func(b *testing.B) {
				write := bytes.Repeat([]byte(strings.Repeat("x", 99)+"\n"), load.lines)
				benchmarkRelay(b, form.patch, load.writers, write)
			})
		}
	}
}

func benchmarkRelay(b *testing.B, form spec.Patch, writers int, write []byte) {
	r := newRig(b)
	var done sync.WaitGroup
	begin := make(chan struct{})
	for id := range writers {
		// Rotation bounds the disk that a run needs.
		patch := spec.Patch{"out_file": numbered(r.path("out"), id) + ".log", "log_max_size": "8M", "log_keep": "0"}
		maps.Copy(patch, form)
		stdout, _ := r.start(id, patch)
		done.Go(func() {
			<-begin
			for i := id; i < b.N; i += writers {
				if _, err := stdout.Write(write); err != nil {
					b.Error(err)
				}
			}
			r.Settle(id)
			if dropped := r.Dropped(id); dropped > 0 {
				b.Errorf("dropped %d bytes", dropped)
			}
		})
	}
	b.SetBytes(int64(len(write)))
	b.ReportAllocs()
	b.ResetTimer()
	close(begin)
	done.Wait()
	b.StopTimer()
}
