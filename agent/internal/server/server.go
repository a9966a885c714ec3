// Package server owns the agent's API: who may call it, and how requests and
// errors travel over HTTP.
package server

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/supervisor"
)

const (
	maxRequestBytes = 16 << 20
	// readTimeout keeps a silent caller from holding up an update or a shutdown.
	readTimeout = 5 * time.Second
)

// An Agent is the part of the API that is about the agent itself.
type Agent interface {
	Describe() api.Agent
	// Kill stops every app, and has the agent exit once it has answered.
	Kill() (api.Result, error)
}

// Routes returns the API's handler.
func Routes(agent Agent, apps *supervisor.Supervisor) http.Handler {
	mux := http.NewServeMux()
	look(mux, api.PathPing, func([]string) (api.Agent, error) { return agent.Describe(), nil })
	look(mux, api.PathSummaries, apps.Summaries)
	look(mux, api.PathRows, apps.Rows)
	look(mux, api.PathApps, apps.Apps)
	look(mux, api.PathEnv, apps.Env)
	act(mux, api.PathStart, apps.Start)
	act(mux, api.PathRestart, apps.Restart)
	act(mux, api.PathStop, apps.Stop)
	act(mux, api.PathDelete, apps.Delete)
	act(mux, api.PathReset, apps.Reset)
	trigger(mux, api.PathSave, apps.Save)
	trigger(mux, api.PathResurrect, apps.Resurrect)
	trigger(mux, api.PathKill, agent.Kill)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, api.Errorf(api.KindNotFound, "agent %s has no route %s %s; if 3pm was upgraded, run: 3pm update", api.Version, r.Method, r.URL.Path))
	})
	return mux
}

func look[T any](mux *http.ServeMux, path string, view func(targets []string) (T, error)) {
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		answer(w, func() (T, error) { return view(r.URL.Query()["target"]) })
	})
}

func act[Request, Result any](mux *http.ServeMux, path string, command func(Request) (Result, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := decode(w, r, &request); err != nil {
			refuse(w, err)
			return
		}
		answer(w, func() (Result, error) { return command(request) })
	})
}

func trigger[Result any](mux *http.ServeMux, path string, command func() (Result, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, _ *http.Request) { answer(w, command) })
}

func decode(w http.ResponseWriter, r *http.Request, request any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(request)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return api.Errorf(api.KindTooLarge, "the request is larger than %d MiB; send fewer apps at a time", maxRequestBytes>>20)
	} else if err != nil {
		return api.Errorf(api.KindInvalid, "cannot read the request: %v", err)
	}
	return nil
}

func answer[T any](w http.ResponseWriter, produce func() (T, error)) {
	if value, err := produce(); err != nil {
		refuse(w, err)
	} else {
		send(w, http.StatusOK, value)
	}
}

func refuse(w http.ResponseWriter, err error) {
	failure, ok := errors.AsType[*api.Error](err)
	if !ok {
		failure = &api.Error{Kind: api.KindInternal, Message: err.Error()}
	}
	send(w, statusOf(failure.Kind), failure)
}

func statusOf(kind api.ErrorKind) int {
	switch kind {
	case api.KindInvalid:
		return http.StatusBadRequest
	case api.KindNotFound:
		return http.StatusNotFound
	case api.KindTooLarge:
		return http.StatusRequestEntityTooLarge
	case api.KindFailed:
		return http.StatusConflict
	case api.KindUnsaved:
		return http.StatusInsufficientStorage
	case api.KindUnavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have left
}

// A Server answers on one listener, one request to a connection.
type Server struct {
	listener *net.UnixListener
	stopped  chan struct{}
	open     sync.WaitGroup // connections
	log      *slog.Logger
}

// Serve starts answering on the listener, which it takes over.
func Serve(listener *net.UnixListener, handler http.Handler, log *slog.Logger) *Server {
	s := &Server{listener: listener, stopped: make(chan struct{}), log: log}
	server := &http.Server{
		Handler:     handler,
		ReadTimeout: readTimeout,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelError),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				s.open.Add(1)
			case http.StateClosed, http.StateHijacked:
				s.open.Done()
			default:
			}
		},
	}
	server.SetKeepAlivesEnabled(false)
	go func() {
		defer close(s.stopped)
		_ = server.Serve(doorkeeper{listener, log}) // it ends at Drain
	}()
	return s
}

// Drain stops accepting, and waits at most patience for the requests that were
// accepted. Unlike [http.Server.Shutdown], it answers those not yet read.
func (s *Server) Drain(patience time.Duration) (done bool) {
	s.listener.Close()
	<-s.stopped
	idle := make(chan struct{})
	go func() {
		s.open.Wait()
		close(idle)
	}()
	select {
	case <-idle:
		return true
	case <-time.After(patience):
		return false
	}
}

// A doorkeeper admits the agent's own user and root, whatever the socket's mode.
type doorkeeper struct {
	*net.UnixListener
	log *slog.Logger
}

func (d doorkeeper) Accept() (net.Conn, error) {
	for {
		conn, err := d.AcceptUnix()
		if err != nil {
			return nil, err
		}
		uid, err := peerUID(conn)
		if err == nil && (uid == 0 || uid == os.Geteuid()) {
			return conn, nil
		}
		d.log.Warn("refused a connection from another user", "uid", uid)
		conn.Close()
	}
}
