package systemd

import (
	"context"
	"fmt"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
)

const (
	jobTimeout = 90 * time.Second // systemd's default for a start or a stop
	jobRecheck = time.Second
)

// job queues a job for unit with start and waits for its end, until the
// deadline of ctx or else for [jobTimeout].
func (m *Manager) job(ctx context.Context, unit string, start func(ctx context.Context, conn *dbus.Conn, done chan<- string) error) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, jobTimeout)
		defer cancel()
	}
	var done chan string
	err := m.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		repeated := done != nil
		done = make(chan string, 1) // the library sends while it holds a lock that every job needs
		err := start(ctx, conn, done)
		if repeated && isBusError(err, "org.freedesktop.systemd1.UnitExists") {
			return nil // the first try arrived, and only its reply was lost
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.awaitJob(ctx, unit, done)
}

// awaitJob returns the result that comes on done. A daemon-reexec can swallow
// that, so the job also counts as done once the unit has none and is not failed.
func (m *Manager) awaitJob(ctx context.Context, unit string, done <-chan string) error {
	for {
		select {
		case result := <-done:
			return jobResult(result)
		case <-ctx.Done():
			return fmt.Errorf("systemd has not finished its job for %s: %w", unit, ctx.Err())
		case <-time.After(jobRecheck):
		}
		switch over, err := m.jobOver(ctx, unit); {
		case err != nil:
			return err
		case over && len(done) == 0: // a result that came meanwhile is taken on the next turn
			return nil
		}
	}
}

func jobResult(result string) error {
	if result != "done" {
		return fmt.Errorf("systemd's job ended with the result %q", result)
	}
	return nil
}

func (m *Manager) jobOver(ctx context.Context, unit string) (over bool, err error) {
	err = m.call(ctx, func(ctx context.Context, conn *dbus.Conn) error {
		units, err := conn.ListUnitsByPatternsContext(ctx, nil, []string{unit})
		over = len(units) == 0 || units[0].JobId == 0
		if over && len(units) > 0 && units[0].ActiveState == "failed" {
			return jobResult("failed")
		}
		return err
	})
	return over, err
}
