package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"threepm/agent/api"
	"threepm/agent/home"
	"threepm/agent/internal/endings"
	"threepm/agent/internal/keep"
	"threepm/agent/internal/ledger"
	"threepm/agent/internal/listen"
	"threepm/agent/internal/logs"
	"threepm/agent/internal/poll"
	"threepm/agent/internal/store"
	"threepm/policy"
	"threepm/policy/spec"
)

// A rig is a supervisor with a real home, a fake host and synctest's clock.
type rig struct {
	*Supervisor
	t      *testing.T
	host   *host
	config Config // for the next agent
	dir    string // has the scripts
	bootID string
	agents int
	crash  func() // ends the agent, and leaves its apps running
}

// run gives test a rig whose first agent has started.
func run(t *testing.T, test func(*rig), options ...func(*Config)) {
	t.Helper()
	poller, err := poll.New() // outside the bubble, whose clock it would stop
	if err != nil {
		t.Fatal(err)
	}
	defer poller.Close()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, host: &host{}, dir: t.TempDir(), bootID: "boot", crash: func() {}}
		dir, log := home.Dir(filepath.Join(r.dir, "home")), slog.New(slog.DiscardHandler)
		r.check(dir.Prepare())
		r.config = Config{
			Home: dir, Spawner: r.host, Log: log, SamplePeriod: time.Second,
			Now:     func() policy.Time { return policy.Time(time.Now().UnixNano()) },
			CPUs:    func() int { return 4 },
			Logs:    logs.New(dir.Run(), poller, keep.NewStore(nil, nil, log), log),
			Book:    endings.Book(dir.Endings()),
			Sockets: listen.NewTable(keep.NewStore(nil, nil, log)),
		}
		for _, option := range options {
			option(&r.config)
		}
		r.host.sockets = r.config.Sockets
		defer func() { r.crash() }()
		r.nextAgent(OnDemand)
		test(r)
	})
}

// nextAgent replaces the agent, as after a crash.
func (r *rig) nextAgent(occasion Occasion) {
	r.t.Helper()
	r.crash()
	r.agents++
	book, past, err := ledger.Open(r.config.Home.Ledger(), r.bootID)
	r.check(err)
	r.config.Ledger, r.config.Lineage = book, fmt.Sprint("make-believe-", r.agents)
	r.check(book.Begin(r.bootID, append(past.Lineages, r.config.Lineage)))
	r.Supervisor = New(r.config)
	r.check(r.Restore(past.Entries, occasion))
	ctx, cancel := context.WithCancel(r.t.Context())
	go r.Run(ctx)
	r.crash = func() {
		synctest.Wait()
		cancel()
		synctest.Wait()
	}
	synctest.Wait()
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) must(result api.Result, err error) api.Result {
	r.t.Helper()
	r.check(err)
	return result
}

// refused fails the test unless err is of the kind and has the text.
func (r *rig) refused(err error, kind api.ErrorKind, text string) {
	r.t.Helper()
	if failure, ok := errors.AsType[*api.Error](err); !ok || failure.Kind != kind || !strings.Contains(failure.Message, text) {
		r.t.Fatalf("got %#v, want a %s error with %q", err, kind, text)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// app describes an app with key=value settings, and makes its script.
func (r *rig) app(script string, settings ...string) api.App {
	r.t.Helper()
	path := filepath.Join(r.dir, script)
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.check(os.WriteFile(path, nil, 0o700))
	patch := spec.Patch{"script": script, "interpreter": "none"}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		patch[key] = value
	}
	s, err := spec.Default().With(patch)
	r.check(err)
	return api.App{Spec: s, Origin: api.Origin{Base: r.dir}}
}

func starting(apps ...api.App) api.StartRequest { return api.StartRequest{Apps: apps} }

func targets(names ...string) api.Selection { return api.Selection{Targets: names} }

func (r *rig) start(script string, settings ...string) api.Result {
	r.t.Helper()
	return r.must(r.Start(starting(r.app(script, settings...))))
}

// pass moves the bubble's clock on.
func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// lists checks every row, as "id name gen status", once all has settled.
func (r *rig) lists(want ...string) {
	r.t.Helper()
	synctest.Wait()
	rows, err := r.Summaries(nil)
	r.check(err)
	var got []string
	for _, row := range rows {
		got = append(got, fmt.Sprintf("%d %s g%d %s", row.ID, row.Name, row.Gen, row.Status))
	}
	r.equal("the list", got, want)
}

// saved checks every row of dump.json, as "id name wanted", without waiting.
func (r *rig) saved(want ...string) {
	r.t.Helper()
	list, problems, err := store.Load(r.Home.Dump())
	r.check(err)
	got := problems
	for _, app := range list.Apps {
		for _, row := range app.Rows {
			got = append(got, fmt.Sprint(row.ID, " ", app.Spec.Name, " ", row.Wanted))
		}
	}
	r.equal("the saved list", got, want)
}

func (r *rig) show(target string) api.Row {
	r.t.Helper()
	synctest.Wait()
	rows, err := r.Rows([]string{target})
	r.check(err)
	return rows[0]
}

// process returns the latest that was spawned for a row.
func (r *rig) process(id int) (latest *process) {
	synctest.Wait()
	for _, p := range r.host.spawned() {
		if p.plan.Marker.ID == id {
			latest = p
		}
	}
	return latest
}

// alive checks how many processes run.
func (r *rig) alive(want int) {
	r.t.Helper()
	got := 0
	for _, p := range r.host.spawned() {
		if _, gone := p.Exit(); !gone {
			got++
		}
	}
	r.equal("processes alive", got, want)
}

// breakSaves makes them fail, even for root, until mend is called.
func (r *rig) breakSaves() (mend func()) {
	synctest.Wait()
	draft := r.Home.Dump() + ".new"
	r.check(os.Mkdir(draft, 0o700))
	return func() { r.check(os.Remove(draft)) }
}

// happened checks the spawns and stops since it was last called.
func (r *rig) happened(want string) {
	r.t.Helper()
	synctest.Wait()
	r.host.mu.Lock()
	got := strings.Join(r.host.history, " ")
	r.host.history = nil
	r.host.mu.Unlock()
	r.equal("what happened", got, want)
}

// begin runs a command until it can go no further without time passing. The
// function that it returns waits for its end.
func (r *rig) begin(command func() (api.Result, error)) (end func() error) {
	ended := make(chan error, 1)
	go func() {
		_, err := command()
		ended <- err
	}()
	synctest.Wait()
	return func() error {
		r.t.Helper()
		select {
		case err := <-ended:
			return err
		case <-time.After(10 * time.Minute):
			r.t.Fatal("the command never returned")
			return nil
		}
	}
}
