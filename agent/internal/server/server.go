// Package server owns the agent's API: who may call it, and how requests and
// errors travel over HTTP.
package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"threepm/agent/api"
	"threepm/agent/internal/supervisor"
)

const maxRequestBytes = 16 << 20

// An Agent is the part of the API that is about the agent itself.
type Agent interface {
	Describe() api.Agent
	// Kill stops every app, and has the agent exit once it has answered.
	Kill() (api.Result, error)
	// Vet returns the program that an update asks for, if that can take over.
	Vet(api.UpdateRequest) (program string, err error)
	// Succeed has the agent give way to the program or, with none, to the caller.
	Succeed(program string, caller *net.UnixConn)
}

// Routes returns the API's handler.
func Routes(agent Agent, apps *supervisor.Supervisor) http.Handler {
	mux := http.NewServeMux()
	look(mux, api.PathPing, func([]string) (api.Agent, error) { return agent.Describe(), nil })
	look(mux, api.PathSummaries, apps.Summaries)
	look(mux, api.PathRows, apps.Rows)
	look(mux, api.PathApps, apps.Apps)
	look(mux, api.PathEnv, apps.Env)
	look(mux, api.PathShells, apps.Shells)
	look(mux, api.PathEndings, apps.Endings)
	look(mux, api.PathHistory, apps.History)
	mux.Handle("GET "+api.PathEvents, streamEvents(apps))
	act(mux, api.PathLimit, apps.Limit)
	act(mux, api.PathStart, apps.Start)
	act(mux, api.PathRestart, apps.Restart)
	act(mux, api.PathScale, apps.Scale)
	act(mux, api.PathSignal, apps.Signal)
	act(mux, api.PathStop, apps.Stop)
	act(mux, api.PathDelete, apps.Delete)
	act(mux, api.PathReset, apps.Reset)
	act(mux, api.PathFlush, apps.Flush)
	trigger(mux, api.PathReloadLogs, apps.ReloadLogs)
	trigger(mux, api.PathSave, apps.Save)
	trigger(mux, api.PathResurrect, apps.Resurrect)
	trigger(mux, api.PathKill, agent.Kill)
	mux.HandleFunc("POST "+api.PathUpdate, func(w http.ResponseWriter, r *http.Request) {
		var request api.UpdateRequest
		if err := decode(w, r, &request); err != nil {
			refuse(w, err)
		} else if program, err := agent.Vet(request); err != nil {
			refuse(w, err)
		} else {
			succeed(w, agent, program)
		}
	})
	mux.HandleFunc("POST "+api.PathYield, func(w http.ResponseWriter, _ *http.Request) { succeed(w, agent, "") })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, api.Errorf(api.KindNotFound, "agent %s has no route %s %s; if 3pm was upgraded, run: 3pm update", api.Version, r.Method, r.URL.Path))
	})
	return mux
}

// succeed leaves the answer to whichever agent there is afterwards.
func succeed(w http.ResponseWriter, agent Agent, program string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, err)
		return
	}
	agent.Succeed(program, conn.(*net.UnixConn))
}

// Reply answers a caller that was given to [Agent.Succeed], and hangs up.
func Reply(caller io.WriteCloser, agent api.Agent, err error) {
	defer caller.Close()
	status, body := http.StatusOK, any(agent)
	if err != nil {
		status, body = explain(err)
	}
	text, _ := json.Marshal(body) // both types are plain data
	fmt.Fprintf(caller, "HTTP/1.0 %d %s\r\nContent-Type: application/json\r\n\r\n%s\n", status, http.StatusText(status), text)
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
	status, failure := explain(err)
	send(w, status, failure)
}

func explain(err error) (int, *api.Error) {
	failure, ok := errors.AsType[*api.Error](err)
	if !ok {
		failure = &api.Error{Kind: api.KindInternal, Message: err.Error()}
	}
	return statusOf(failure.Kind), failure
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
	w.Header().Set(api.VersionHeader, api.Version)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have left
}
