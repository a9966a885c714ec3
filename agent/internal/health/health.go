// Package health owns carrying out an app's health check. What a result means
// is the policy's business.
package health

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"threepm/policy/spec"
)

// eagerInterval is how often an app that has never passed is checked, so that a
// long interval does not delay its readiness.
const eagerInterval = 100 * time.Millisecond

// An App is the ways in which a check reaches what it checks.
type App struct {
	Env spec.Env
	// Run runs a command line, and fails unless it exits 0 in time. It kills the
	// command when ctx ends.
	Run func(ctx context.Context, line string, timeout time.Duration) error
	// Dial makes an HTTP check's connection; nil is the usual way.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Watch checks until ctx ends. It reports each pass as "", and at most one fault
// in an interval. $NAME in a URL or an address is that variable of the app.
func Watch(ctx context.Context, check spec.Health, app App, report func(fault string)) {
	variable := func(name string) string { return app.Env[name] }
	check.HTTP, check.TCP = os.Expand(check.HTTP, variable), os.Expand(check.TCP, variable)
	interval := check.Interval.Std()
	wait := min(eagerInterval, interval)
	for reported := time.Now(); ; {
		switch err := once(ctx, check, app); {
		case ctx.Err() != nil:
			return
		case err == nil:
			wait = interval
			report("")
		case wait == interval || time.Since(reported) >= interval:
			reported = time.Now()
			report(err.Error())
		default:
			wait = min(wait+wait/8, time.Second, interval)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func once(ctx context.Context, check spec.Health, app App) (err error) {
	if check.Exec != "" {
		return app.Run(ctx, check.Exec, check.Timeout.Std())
	}
	ctx, cancel := context.WithTimeout(ctx, check.Timeout.Std())
	defer cancel()
	if check.TCP != "" {
		err = connect(ctx, check.TCP)
	} else {
		err = app.get(ctx, check.HTTP)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %s", check.Timeout)
	}
	return err
}

func connect(ctx context.Context, address string) error {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// get goes through no proxy and follows no redirect. It asks whether the app
// answers, not who it is: a certificate seldom names the loopback address.
func (app App) get(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil { // it quotes the URL, and so any secret among its variables
		return errors.New("the URL is not valid; check it and its variables")
	}
	if password, ok := request.URL.User.Password(); ok {
		request.SetBasicAuth(request.URL.User.Username(), password)
	}
	transport := http.Transport{DialContext: app.Dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("answered %s", response.Status)
	}
	return nil
}
