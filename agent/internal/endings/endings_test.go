package endings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"threepm/agent/api"
)

func TestARowRemembersItsLastEndingsInBoundedSpace(t *testing.T) {
	book := Book(filepath.Join(t.TempDir(), "endings"))
	const total = 500
	for gen := range uint64(total) {
		if err := book.Add(api.Ending{ID: 3, Gen: gen + 1, Stderr: []string{strings.Repeat("x", 2000)}}); err != nil {
			t.Fatal(err)
		}
	}
	last, err := book.Last(3)
	if err != nil || len(last) != Kept || last[0].Gen != total-Kept+1 || last[Kept-1].Gen != total {
		t.Fatalf("got %d endings, %v", len(last), err)
	}
	if info, err := os.Stat(book.path(3)); err != nil || info.Size() > maxSize {
		t.Errorf("the file: %v, %v", info, err)
	}
	book.Forget(3)
	if last, err := book.Last(3); err != nil || last != nil {
		t.Errorf("after Forget: %v, %v", last, err)
	}
}

func TestALineCutShortSpoilsNoOther(t *testing.T) {
	book := Book(t.TempDir())
	if err := os.WriteFile(book.path(0), []byte("\n{\"gen\":1}\n{\"gen\":2,\"na"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := book.Add(api.Ending{Gen: 3}); err != nil {
		t.Fatal(err)
	}
	if last, err := book.Last(0); err != nil || len(last) != 2 || last[0].Gen != 1 || last[1].Gen != 3 {
		t.Errorf("got %+v, %v", last, err)
	}
}
