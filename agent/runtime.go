package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/agent/internal/supervisor"
	"threepm/policy"
)

// RunRuntime is the agent in the foreground, as a container's first process. It
// runs the apps of the request that the given descriptor holds, and returns once
// it is asked to stop, or nothing runs or will run again.
func RunRuntime(descriptor string) error {
	a, release := newAgent()
	defer release()
	request, err := readRequest(descriptor)
	if err != nil {
		return err
	}
	if err := a.borrowHome(); err != nil {
		return err
	}
	defer os.RemoveAll(string(a.records))
	a.log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	if err := a.open(inheritance{occasion: supervisor.OnDemand}); err != nil {
		return err
	}
	over := make(chan error, 1)
	go func() { over <- a.runToEnd(request) }()
	select {
	case <-a.stopAsked.Done():
	case <-a.killed:
	case err = <-over:
	}
	a.shutdownInTime()
	return err
}

// shutdownInTime gives the apps all the time that they are due. Once they have
// gone, it does not wait long for a log that nobody reads.
func (a *agent) shutdownInTime() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		a.shutdown()
	}()
	for vacant := false; ; vacant = a.apps.Vacant() {
		select {
		case <-done:
			return
		case <-time.After(time.Second):
			if vacant {
				return
			}
		}
	}
}

func readRequest(descriptor string) (request api.StartRequest, err error) {
	fd, err := strconv.ParseUint(descriptor, 10, 31)
	if err == nil {
		file := os.NewFile(uintptr(fd), "the request")
		defer file.Close()
		err = json.NewDecoder(file).Decode(&request)
	}
	if err != nil {
		return request, fmt.Errorf("cannot read which apps to run: %w; use: 3pm runtime FILE", err)
	}
	return request, nil
}

// borrowHome takes the home's lock, and leaves its records to the agents that
// come before and after. Those of an earlier runtime are void: their pids may
// be another namespace's.
func (a *agent) borrowHome() (err error) {
	if a.home, err = home.Find(); err != nil {
		return err
	}
	if err := a.home.Prepare(); err != nil {
		return err
	}
	if a.lock, err = lock(a.home, false); errors.Is(err, ErrServed) {
		return fmt.Errorf("%w; stop it with 3pm kill, or set %s to another folder", err, home.Variable)
	} else if err != nil {
		return err
	}
	a.foreground, a.lineage, a.records = true, drawLineage(), home.Dir(filepath.Join(a.home.Run(), "runtime"))
	if err := os.RemoveAll(string(a.records)); err != nil {
		return err
	}
	return a.records.Prepare()
}

// runToEnd starts the apps, and returns once none runs or will run again.
func (a *agent) runToEnd(request api.StartRequest) error {
	result, err := a.apps.Start(request)
	// A row that did not start is in the log, and its policy may try again.
	if err != nil && len(result.Failures) == 0 {
		return err
	}
	for _, notice := range result.Notices {
		a.log.Warn(notice)
	}
	defer a.log.Info("no app runs or will run again")
	for {
		switch fate, failed := a.apps.Fate(); fate {
		case policy.Finished:
			return nil
		case policy.Failed:
			return fmt.Errorf("failed for good: %s", strings.Join(failed, ", "))
		case policy.Ongoing:
			<-a.apps.Stirred()
		}
	}
}

// refuseSuccession is a runtime's answer to an update or a take-over.
func refuseSuccession() error {
	return api.Errorf(api.KindFailed, "3pm runtime cannot hand its apps to another agent; start it again instead")
}
