package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/agent/internal/supervisor"
)

// A fakeAgent answers a kill with its error.
type fakeAgent struct {
	Agent
	err error
}

func (fakeAgent) Describe() api.Agent         { return api.Agent{PID: 42} }
func (a fakeAgent) Kill() (api.Result, error) { return api.Result{}, a.err }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ask calls routes whose supervisor has no apps.
func ask(t *testing.T, agent Agent, method, path, body string) (status int, failure api.Error) {
	t.Helper()
	recorder := httptest.NewRecorder()
	Routes(agent, supervisor.New(supervisor.Config{})).ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader(body)))
	check(t, json.Unmarshal(recorder.Body.Bytes(), &failure))
	return recorder.Code, failure
}

func TestEachKindOfErrorHasItsStatus(t *testing.T) {
	for kind, want := range map[api.ErrorKind]int{
		api.KindInvalid: 400, api.KindNotFound: 404, api.KindFailed: 409, api.KindTooLarge: 413,
		api.KindInternal: 500, api.KindUnavailable: 503, api.KindUnsaved: 507,
	} {
		sent := &api.Error{Kind: kind, Message: "why", Result: &api.Result{Notices: []string{"done anyway"}}}
		status, got := ask(t, fakeAgent{err: fmt.Errorf("wrapped: %w", sent)}, http.MethodPost, api.PathKill, "")
		if status != want || got.Kind != kind || got.Message != "why" || got.Result == nil {
			t.Errorf("%s: got %d and %+v, want %d and the error as it was", kind, status, got, want)
		}
	}
	if status, got := ask(t, fakeAgent{err: errors.New("odd")}, http.MethodPost, api.PathKill, ""); status != 500 || got.Kind != api.KindInternal {
		t.Errorf("an error of no kind: got %d and %+v", status, got)
	}
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	padded := func(size int) string { return "{" + strings.Repeat(" ", size-2) + "}" }
	for _, test := range []struct {
		name, method, path, body string
		kind                     api.ErrorKind
		text                     string
	}{
		{"an unknown route", "GET", "/v2/ping", "", api.KindNotFound, "no route GET /v2/ping"},
		{"a GET that would act", "GET", api.PathKill, "", api.KindNotFound, "no route"},
		{"no body", "POST", api.PathStop, "", api.KindInvalid, "cannot read the request"},
		{"an unknown field", "POST", api.PathStop, `{"target":"api"}`, api.KindInvalid, `"target"`},
		{"an invalid spec", "POST", api.PathStart, `{"apps":[{"spec":{"max_cpu_percent":-1}}]}`, api.KindInvalid, "max_cpu_percent"},
		{"16 MiB is read", "POST", api.PathStart, padded(16 << 20), api.KindInvalid, "no app to start"},
		{"a byte more is not", "POST", api.PathStart, padded(16<<20 + 1), api.KindTooLarge, "16 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if _, got := ask(t, fakeAgent{}, test.method, test.path, test.body); got.Kind != test.kind || !strings.Contains(got.Message, test.text) {
				t.Errorf("got %+v, want a %s error with %q", got, test.kind, test.text)
			}
		})
	}
}

// serve starts a server in a scratch home, and returns a connection that it has
// accepted and on which nothing has been sent.
func serve(t *testing.T) (*Server, home.Dir, net.Conn) {
	t.Helper()
	dir := home.Dir(t.TempDir())
	listener, err := dir.Listen()
	check(t, err)
	s := Serve(listener, Routes(fakeAgent{}, nil), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { s.Drain(time.Minute) })
	dial := func() net.Conn {
		conn, err := dir.Dial(t.Context())
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	silent := dial()
	ping(t, dial()) // connections are accepted in order
	return s, dir, silent
}

func ping(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := io.WriteString(conn, "GET "+api.PathPing+" HTTP/1.1\r\nHost: agent\r\n\r\n")
	check(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	var agent api.Agent
	check(t, json.NewDecoder(response.Body).Decode(&agent))
	if agent.PID != 42 {
		t.Errorf("got %+v", agent)
	}
}

func TestDrainAnswersARequestThatWasAcceptedButNotYetRead(t *testing.T) {
	s, dir, accepted := serve(t)
	drained := make(chan bool)
	go func() { drained <- s.Drain(time.Minute) }()
	<-s.stopped
	if conn, err := dir.Dial(t.Context()); err == nil {
		conn.Close()
		t.Error("a draining server took a new connection")
	}
	ping(t, accepted)
	if !<-drained {
		t.Error("Drain gave up")
	}
}

func TestDrainGivesUpOnASilentCaller(t *testing.T) {
	if s, _, _ := serve(t); s.Drain(time.Millisecond) {
		t.Error("Drain was done while a connection was open")
	}
}
