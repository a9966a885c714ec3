package keep

import (
	"fmt"
	"log/slog"
	"syscall"
	"testing"
)

func TestSystemdIsNeverGivenMoreNamesThanItCanPassOn(t *testing.T) {
	s := NewStore(&Keeper{fd: -1, to: &syscall.SockaddrUnix{}}, nil, slog.New(slog.DiscardHandler))
	for id := range 10_000 {
		s.Keep(fmt.Sprint("o", id), -1)
		s.Keep(fmt.Sprint("e", id), -1)
		s.Deposit(fmt.Sprint("p", 4_000_000+id), -1)
	}
	length := len("LISTEN_FDNAMES=")
	for name := range s.deposited {
		length += len(name) + 1
	}
	if length >= 128<<10 || !s.deposited["e6000"] || !s.deposited["p4003000"] {
		t.Errorf("%d names take %d bytes", len(s.deposited), length)
	}
	before := s.spent
	if s.Close("o0"); s.spent != before-3 {
		t.Errorf("closing gave back %d bytes", before-s.spent)
	}
}
