package health

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"threepm/policy/spec"
)

func answer(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch {
	case r.URL.Path == "/hang":
		<-r.Context().Done()
	case r.URL.Path == "/moved":
		http.Redirect(w, r, "/down", http.StatusFound)
	case r.URL.Path == "/down", r.URL.Path == "/private" && password != "secret":
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func TestWhatEachCheckReports(t *testing.T) {
	plain, secure, closed := httptest.NewServer(http.HandlerFunc(answer)), httptest.NewTLSServer(http.HandlerFunc(answer)), httptest.NewServer(nil)
	defer plain.Close()
	defer secure.Close()
	closed.Close()
	env := spec.Env{"AT": plain.Listener.Addr().String(), "PASSWORD": "secret"}
	for _, test := range []struct {
		check spec.Health
		fault string
	}{
		{spec.Health{HTTP: "http://$AT/"}, ""},
		{spec.Health{HTTP: secure.URL}, ""},
		{spec.Health{HTTP: "http://$AT/moved"}, ""},
		{spec.Health{HTTP: "http://me:${PASSWORD}@$AT/private"}, ""},
		{spec.Health{HTTP: "http://$AT/down"}, "answered 503"},
		{spec.Health{HTTP: "http://$AT/hang", Timeout: spec.Duration(50 * time.Millisecond)}, "no answer within 50ms"},
		{spec.Health{HTTP: "http://me:$PASSWORD@$AT/%zz"}, "not valid"},
		{spec.Health{TCP: "$AT"}, ""},
		{spec.Health{TCP: closed.Listener.Addr().String()}, "connection refused"},
	} {
		if test.check.Interval = 1; test.check.Timeout == 0 {
			test.check.Timeout = spec.Duration(time.Minute)
		}
		ctx, stop := context.WithCancel(t.Context())
		Watch(ctx, test.check, App{Env: env}, func(fault string) {
			if stop(); (fault == "") != (test.fault == "") || !strings.Contains(fault, test.fault) || strings.Contains(fault, "secret") {
				t.Errorf("%s reported %q, want %q", &test.check, fault, test.fault)
			}
		})
		stop()
	}
}

func TestAStartingAppIsCheckedOftenButFailsOnceAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 50*time.Second)
		defer stop()
		began := time.Now()
		run := func(context.Context, string, time.Duration) error {
			if time.Since(began) < 25*time.Second {
				return errors.New("not yet")
			}
			return nil
		}
		var faults, passes []time.Duration
		Watch(ctx, spec.Health{Exec: "check", Interval: spec.Duration(10 * time.Second)}, App{Run: run}, func(fault string) {
			if fault == "" {
				passes = append(passes, time.Since(began))
			} else {
				faults = append(faults, time.Since(began))
			}
		})
		if len(faults) != 2 || len(passes) != 3 || passes[0] > 26*time.Second || passes[1]-passes[0] != 10*time.Second {
			t.Errorf("faults at %v and passes at %v", faults, passes)
		}
	})
}
