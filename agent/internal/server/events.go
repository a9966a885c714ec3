package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"threepm/agent/api"
	"threepm/agent/internal/supervisor"
)

// writeTimeout is how long a follower may leave its socket full.
const writeTimeout = 10 * time.Second

// streamEvents sends a line of JSON for each event. It takes the connection out
// of the server's hands, so that a follower holds up no update.
func streamEvents(apps *supervisor.Supervisor) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		since := time.Now()
		if text := r.URL.Query().Get("since"); text != "" {
			if err := since.UnmarshalText([]byte(text)); err != nil {
				refuse(w, api.Errorf(api.KindInvalid, "since must be a time such as 2030-01-02T15:04:05Z, not %q", text))
				return
			}
		}
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			refuse(w, err)
			return
		}
		go follow(conn, apps, since)
	}
}

func follow(conn net.Conn, apps *supervisor.Supervisor, since time.Time) {
	defer conn.Close()
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	go func() {
		_, _ = io.Copy(io.Discard, conn) // however it ends, the follower has gone
		leave()
	}()
	fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\nContent-Type: application/x-ndjson\r\n%s: %s\r\n\r\n", api.VersionHeader, api.Version)
	encoder := json.NewEncoder(conn)
	for event := range apps.Follow(ctx, since) {
		if conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || encoder.Encode(event) != nil {
			return
		}
	}
}
