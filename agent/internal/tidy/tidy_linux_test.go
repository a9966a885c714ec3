//go:build !portable

package tidy

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"threepm/procfs"
)

var (
	ballast  []byte
	variable = 1
)

func TestOnlyPagesThatTheFileStillHasAreUnmapped(t *testing.T) {
	holds := func(address uintptr) bool {
		return slices.ContainsFunc(programPages(), func(r region) bool { return r.start <= address && address < r.end })
	}
	if !holds(reflect.ValueOf(unmap).Pointer()) {
		t.Error("the program's code is not among them")
	}
	if variable++; holds(reflect.ValueOf(&variable).Pointer()) {
		t.Error("the program's variables are among them")
	}
}

func TestASweepGivesGarbageBack(t *testing.T) {
	const size = 64 << 20
	ballast = slices.Repeat([]byte{1}, size)
	var reader procfs.Reader
	before, _ := reader.Resident(os.Getpid())
	ballast = nil
	new(Broom).sweep()
	if after, err := reader.Resident(os.Getpid()); err != nil || before-after < size/2 {
		t.Errorf("resident bytes went from %d to %d, %v", before, after, err)
	}
}
