package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"threepm/agent/api"
	"threepm/agent/home"
)

// workIn moves the test to a fresh folder with the given files and a home with no agent.
func workIn(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv(home.Variable, t.TempDir())
	t.Setenv("PATH", "/usr/bin:/bin")
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// A fakeAgent answers from fixed apps, and records what it is asked to do.
type fakeAgent struct {
	apps    []api.App
	failure *api.Error

	mu    sync.Mutex
	asked requests
}

type requests struct {
	Start   *api.StartRequest
	Restart *api.RestartRequest
	Stop    *api.Selection
	Scale   *api.ScaleRequest
}

func (f *fakeAgent) serve(t *testing.T) *fakeAgent {
	t.Helper()
	listener, err := home.Dir(os.Getenv(home.Variable)).Listen()
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: f}}
	server.Start()
	t.Cleanup(server.Close)
	return f
}

func (f *fakeAgent) requests() requests {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.asked
}

func (f *fakeAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	answer, failure := f.answer(r)
	if failure != nil {
		w.WriteHeader(http.StatusBadRequest)
		answer = failure
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *fakeAgent) answer(r *http.Request) (any, *api.Error) {
	if into, ok := map[string]any{api.PathStart: &f.asked.Start, api.PathRestart: &f.asked.Restart, api.PathStop: &f.asked.Stop, api.PathScale: &f.asked.Scale}[r.URL.Path]; ok {
		if err := json.NewDecoder(r.Body).Decode(into); err != nil {
			return nil, &api.Error{Kind: api.KindInvalid, Message: err.Error()}
		}
		return api.Result{}, f.failure
	}
	targets := r.URL.Query()["target"]
	var apps []api.App
	var rows []api.Row
	for id, app := range f.apps {
		if len(targets) == 0 || slices.Contains(targets, app.Spec.Name) {
			apps = append(apps, app)
			rows = append(rows, api.Row{
				Summary: api.Summary{ID: id, Name: app.Spec.Name}, Spec: app.Spec.View(),
				OutFile: app.Spec.OutFile, ErrorFile: app.Spec.ErrorFile,
			})
		}
	}
	switch {
	case len(apps) < len(targets):
		return nil, &api.Error{Kind: api.KindNotFound, Message: "no such app"}
	case r.URL.Path == api.PathApps:
		return apps, nil
	}
	return rows, nil
}

type outcome struct {
	status         int
	stdout, stderr string
}

func run(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := Run(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func succeed(t *testing.T, args ...string) outcome {
	t.Helper()
	got := run(t, args...)
	if got.status != exitOK {
		t.Fatalf("3pm %q: %+v", args, got)
	}
	return got
}
