// Package load owns the HTTP clients that tests and the benchmark point at a
// loopback port. They never retry, so each lost request is counted.
package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// A Protocol is how a client speaks.
type Protocol int

// The protocols. HTTP2 is without TLS.
const (
	HTTP Protocol = iota
	HTTPS
	HTTP2
)

// A Target says where requests go, and how.
type Target struct {
	Port      int
	Path      string // without the first slash
	Protocol  Protocol
	KeepAlive bool
	// Timeout bounds each request; 30 s if zero.
	Timeout time.Duration
}

func (t Target) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(t.Port)) }

// A Client sends one request at a time. It does without [http.Transport.RoundTrip],
// which sends a request again when a kept connection turns out to be closed.
type Client struct {
	Target
	conn   net.Conn
	reader *bufio.Reader
	h2     *http.ClientConn
}

// Get returns the body of a 200 answer.
func (c *Client) Get() (string, error) {
	timeout := c.Timeout
	if timeout == 0 {
		timeout = 30 * time.Second
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.address()+"/"+c.Path, nil)
	if err != nil {
		return "", err
	}
	send := c.sendHTTP1
	if c.Protocol == HTTP2 {
		send = c.sendHTTP2
	}
	response, err := send(request)
	if err != nil {
		c.Close()
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %s", response.Status)
	}
	if err != nil || response.Close || !c.KeepAlive {
		c.Close()
	}
	return string(body), err
}

func (c *Client) sendHTTP1(request *http.Request) (*http.Response, error) {
	deadline, _ := request.Context().Deadline()
	if c.conn == nil {
		conn, err := new(net.Dialer).DialContext(request.Context(), "tcp", c.address())
		if err != nil {
			return nil, err
		}
		if c.Protocol == HTTPS {
			conn = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) // the test made the certificate
		}
		c.conn, c.reader = conn, bufio.NewReader(conn)
	}
	request.Close = !c.KeepAlive
	if err := errors.Join(c.conn.SetDeadline(deadline), request.Write(c.conn)); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, request)
}

func (c *Client) sendHTTP2(request *http.Request) (response *http.Response, err error) {
	if c.h2 != nil && c.h2.Available() == 0 { // the server has said GOAWAY
		c.Close()
	}
	if c.h2 == nil {
		transport := http.Transport{Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		if c.h2, err = transport.NewClientConn(request.Context(), "http", c.address()); err != nil {
			return nil, err
		}
	}
	return c.h2.RoundTrip(request)
}

// Close ends the client's connection. The next request makes another.
func (c *Client) Close() {
	if c.conn != nil {
		c.conn.Close()
	}
	if c.h2 != nil {
		c.h2.Close()
	}
	c.conn, c.h2 = nil, nil
}

// A Tally is what became of a load's requests.
type Tally struct {
	Answers map[string]int // by body
	Served  int
	Failed  int
	First   error // of the failures
}

// Start keeps so many clients busy on each target, until stop.
func Start(clients int, targets ...Target) (stop func() Tally) {
	ctx, cancel := context.WithCancel(context.Background())
	var (
		all   sync.WaitGroup
		mu    sync.Mutex
		tally = Tally{Answers: map[string]int{}}
	)
	for i := range clients * len(targets) {
		all.Go(func() {
			client := Client{Target: targets[i%len(targets)]}
			defer client.Close()
			for ctx.Err() == nil {
				body, err := client.Get()
				mu.Lock()
				tally.add(body, err)
				mu.Unlock()
				if err != nil { // a closed port must not count as thousands of failures
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	return func() Tally {
		cancel()
		all.Wait()
		return tally
	}
}

func (t *Tally) add(body string, err error) {
	if err == nil {
		t.Served++
		t.Answers[body]++
	} else if t.Failed++; t.First == nil {
		t.First = err
	}
}
