package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// readTimeout keeps a silent caller from holding up an update or a shutdown.
const readTimeout = 5 * time.Second

// A Server answers on one listener, one request to a connection.
type Server struct {
	listener *net.UnixListener
	stopped  chan struct{}
	open     sync.WaitGroup // connections and handlers
}

// Serve starts answering on the listener, which it takes over.
func Serve(listener *net.UnixListener, handler http.Handler, log *slog.Logger) *Server {
	s := &Server{listener: listener, stopped: make(chan struct{})}
	server := &http.Server{
		// A handler that takes its connection over is awaited too, or an update
		// could miss a second caller.
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.open.Add(1)
			defer s.open.Done()
			handler.ServeHTTP(w, r)
		}),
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
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return s.Await(ctx)
}

// Await goes on waiting for the requests that outlasted [Server.Drain], until ctx ends.
func (s *Server) Await(ctx context.Context) (done bool) {
	idle := make(chan struct{})
	go func() {
		s.open.Wait()
		close(idle)
	}()
	select {
	case <-idle:
		return true
	case <-ctx.Done():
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
