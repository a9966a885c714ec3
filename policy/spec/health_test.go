package spec

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type table = map[string]any

func TestChecksAddressesAndListsAreRead(t *testing.T) {
	for _, tt := range []struct {
		key   string
		value any
		want  string
	}{
		{"health", table{"http": "http://127.0.0.1:$PORT/up"}, "http://127.0.0.1:$PORT/up every 10s, timeout 5s, failures 3"},
		{"health", table{"tcp": int64(5432), "interval": "1s", "failures": int64(1)}, "127.0.0.1:5432 every 1s, timeout 5s, failures 1"},
		{"health", table{"tcp": "$PORT", "timeout": "2s"}, "127.0.0.1:$PORT every 10s, timeout 2s, failures 3"},
		{"health", table{"exec": []any{"test", "-e", "two words"}}, "test -e 'two words' every 10s, timeout 5s, failures 3"},
		{"listen", int64(8000), ":8000"},
		{"listen", "127.0.0.1:80, [::1]:81", "127.0.0.1:80 [::1]:81"},
		{"depends_on", "db", "db"},
		{"depends_on", []any{"db", "", "my cache"}, "db 'my cache'"},
		{"watch", true, "."},
		{"cron_restart", int64(0), ""},
		{"exec_mode", "cluster", "cluster"},
		{"guard_window", "5s", "5s"},
	} {
		s := patched(t, Patch{tt.key: tt.value})
		if setting, _ := Lookup(tt.key); setting.Text(&s) != tt.want {
			t.Errorf("%s = %#v reads as %q, want %q", tt.key, tt.value, setting.Text(&s), tt.want)
		}
		var back Spec
		text, err := json.Marshal(s)
		if err == nil {
			err = json.Unmarshal(text, &back)
		}
		if diff := cmp.Diff(s, back); err != nil || diff != "" {
			t.Errorf("%s = %#v does not survive a save: %v\n%s", tt.key, tt.value, err, diff)
		}
	}
}

func TestBadChecksAndAddressesAreRefused(t *testing.T) {
	for _, tt := range []struct {
		value     any
		key, text string
	}{
		{"http://127.0.0.1", "health", "a table such as"},
		{table{}, "health", "exactly one of"},
		{table{"tcp": "80", "exec": "true"}, "health", "exactly one of"},
		{table{"exec": "true", "interval": "0"}, "health", "above 0"},
		{table{"http": "127.0.0.1:80"}, "health", "a URL such as"},
		{table{"tcp": "db"}, "health", "a port, or an address"},
		{table{"exec": "true", "intervall": "1s"}, "health", "did you mean interval"},
		{"0", "listen", "a port, or an address"},
		{"65536", "listen", "a port, or an address"},
		{"::1:80", "listen", "a port, or an address"},
		{"/run/app.sock", "listen", "a port, or an address"},
	} {
		_, err := Default().With(Patch{tt.key: tt.value})
		wantKeyError(t, err, tt.key, tt.text)
	}
}

func TestAPatchOfACheckLeavesTheEarlierSpecAlone(t *testing.T) {
	first := patched(t, Patch{"health": table{"tcp": "80", "interval": "1s"}})
	second, err := first.With(Patch{"health": table{"exec": "true"}})
	if err != nil || second.Health.String() != "true every 1s, timeout 5s, failures 3" || first.Health.TCP != "127.0.0.1:80" {
		t.Errorf("got %v and then %v, %v", first.Health, second.Health, err)
	}
}
