package metrics

import (
	"context"
	"net"
	"net/http"
	"time"
)

// patience is under Prometheus's default scrape_timeout, so that an agent that
// hangs shows as threepm_up 0 and not as a failed scrape.
const patience = 5 * time.Second

// Serve answers GET /metrics with what scrape returns, until the listener fails.
func Serve(listener net.Listener, scrape func(context.Context) []byte) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(scrape(ctx)) // a scraper that has gone needs no answer
	})
	server := &http.Server{Handler: mux, ReadTimeout: patience, WriteTimeout: 3 * patience, IdleTimeout: 2 * time.Minute}
	return server.Serve(listener)
}
