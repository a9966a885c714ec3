package tui

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
)

func TestADeletedTargetLeavesTheOthers(t *testing.T) {
	dir := home.Dir(t.TempDir())
	listener, err := dir.Listen()
	if err != nil {
		t.Fatal(err)
	}
	agent := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(r.URL.Query()["target"], "deleted") {
			w.WriteHeader(http.StatusNotFound)
			_ = json.NewEncoder(w).Encode(api.Error{Kind: api.KindNotFound, Message: "no such app"})
			return
		}
		_ = json.NewEncoder(w).Encode([]api.Summary{{ID: 1, Name: "api"}})
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: agent}}
	server.Start()
	defer server.Close()

	w := watcher{Dashboard: Dashboard{Agent: client.New(dir), Targets: []string{"deleted", "api", "1"}}}
	if w.ask(t.Context(), noRow); len(w.latest.rows) != 1 || w.latest.trouble != "" {
		t.Errorf("got %+v", w.latest)
	}
}
