package client

import "testing"

func TestAFailedLaunchKeepsNoticesApartFromItsReason(t *testing.T) {
	for said, want := range map[string][2]string{
		"3pm: one\n3pm: two\nno room\nat all\n": {"3pm: one\n3pm: two", "cannot start the agent: no room; at all"},
		"3pm: one\n":                            {"3pm: one", "cannot start the agent: no agent is running"},
	} {
		notice, err := launchFailure(said, ErrNoAgent)
		if got := [2]string{notice, err.Error()}; got != want {
			t.Errorf("after %q: got %q, want %q", said, got, want)
		}
	}
}
