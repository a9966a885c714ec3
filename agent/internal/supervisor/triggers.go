package supervisor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"threepm/agent/internal/store"
	"threepm/agent/internal/watch"
	"threepm/policy"
	"threepm/policy/cron"
	"threepm/policy/spec"
)

// clockCheck is how often a schedule looks at the clock. Timers notice neither
// a clock that is set nor a host that sleeps.
const clockCheck = 10 * time.Second

// outputGrace is how long an output outlasts its definition, whose last
// incarnation goes on writing while it stops.
const outputGrace = time.Hour

// triggers are the watches and schedules of the apps that have any.
type triggers struct {
	hub       watch.Hub
	watches   map[*app]trigger
	schedules map[*app]trigger
	// outputs are the logs and pid files that no watch heeds, and until when:
	// zero for those in use.
	outputs map[string]policy.Time
}

// A trigger is one watch or schedule, and the settings that it was made from.
type trigger struct {
	spec   *spec.Spec
	cancel context.CancelFunc
}

// syncTriggers makes the triggers match the list, and has o await the new ones.
// One whose settings are unchanged carries on, with whatever it has pending.
func (s *Supervisor) syncTriggers(o *operation) {
	watches, schedules := map[*app]trigger{}, map[*app]trigger{}
	for _, a := range s.apps {
		if len(a.Spec.Watch) > 0 {
			watches[a] = trigger{spec: &a.Spec}
		}
		if a.Spec.CronRestart != "" {
			schedules[a] = trigger{spec: &a.Spec}
		} else {
			a.served = 0
		}
	}
	if len(watches) > 0 {
		s.noteOutputs()
	} else {
		s.triggers.outputs = nil
	}
	s.triggers.hub.SetOutputs(slices.Collect(maps.Keys(s.triggers.outputs)))
	renew(s.triggers.watches, watches, sameWatch, func(ctx context.Context, a *app) { s.beginWatch(ctx, o, a) })
	renew(s.triggers.schedules, schedules, sameSchedule, func(ctx context.Context, a *app) { s.beginSchedule(ctx, o, a) })
	s.triggers.watches, s.triggers.schedules = watches, schedules
}

// renew moves the triggers that still hold from old to next, cancels the others,
// and begins those that next then lacks.
func renew(old, next map[*app]trigger, same func(a, b *spec.Spec) bool, begin func(context.Context, *app)) {
	for a, was := range old {
		if now, wanted := next[a]; wanted && same(was.spec, now.spec) {
			next[a] = trigger{now.spec, was.cancel}
		} else {
			was.cancel()
		}
	}
	for a, t := range next {
		if t.cancel == nil {
			ctx, cancel := context.WithCancel(context.Background())
			next[a] = trigger{t.spec, cancel}
			begin(ctx, a)
		}
	}
}

func sameWatch(a, b *spec.Spec) bool {
	return a.Cwd == b.Cwd && a.WatchDelay == b.WatchDelay && slices.Equal(a.Watch, b.Watch) && slices.Equal(a.IgnoreWatch, b.IgnoreWatch)
}

func sameSchedule(a, b *spec.Spec) bool {
	return a.CronRestart == b.CronRestart && a.CronTimezone == b.CronTimezone
}

// noteOutputs brings the outputs up to date. They are every app's, as apps that
// share a folder would otherwise restart each other for ever.
func (s *Supervisor) noteOutputs() {
	now, outputs := s.Now(), map[string]policy.Time{}
	for path, until := range s.triggers.outputs {
		if until = cmp.Or(until, now.Add(outputGrace)); until > now {
			outputs[path] = until
		}
	}
	add := func(d *store.Definition) {
		for _, path := range []string{d.Spec.OutFile, d.Spec.ErrorFile, string(d.Spec.LogFile), d.Spec.PIDFile} {
			outputs[path] = 0
		}
	}
	for _, a := range s.apps {
		if add(a.Definition); a.trial != nil {
			add(a.trial.to)
		}
	}
	delete(outputs, "")
	s.triggers.outputs = outputs
}

func (s *Supervisor) beginWatch(ctx context.Context, o *operation, a *app) {
	settings := &a.Spec
	trouble := func(err error) { s.postUnless(ctx, func() { s.warn(a, "watch: "+err.Error()) }) }
	o.pending.Go(func() {
		ignores, err := settings.Ignores()
		if err != nil { // only a list that was edited by hand has one
			trouble(err)
			return
		}
		s.triggers.hub.Watch(ctx, watch.Plan{
			Cwd: settings.Cwd, Paths: settings.Watch, Ignores: ignores, Delay: time.Duration(settings.WatchDelay), Home: string(s.Home),
			Changed: func(path string) {
				s.postUnless(ctx, func() { s.pull(a, policy.Trigger{Reason: policy.ReasonWatch, Detail: path}) })
			},
			Trouble: trouble,
		})
	})
}

func (s *Supervisor) beginSchedule(ctx context.Context, o *operation, a *app) {
	if _, changed := s.triggers.schedules[a]; changed || a.served == 0 {
		a.served = time.Now().Unix()
		s.recordAll(a)
	}
	settings := &a.Spec
	o.pending.Go(func() {
		schedule, err := settings.Schedule() // reads the zone's file
		s.postUnless(ctx, func() {
			if err != nil {
				s.warn(a, err.Error())
			} else {
				s.follow(ctx, a, schedule)
			}
		})
	})
}

// follow serves a schedule now, and again whenever it may be due.
func (s *Supervisor) follow(ctx context.Context, a *app, schedule *cron.Schedule) {
	now := time.Now()
	served, due := schedule.Advance(time.Unix(a.served, 0), now)
	setBack := served.Unix() < a.served
	a.served = served.Unix() // the ledger gets it together with the restart
	if due {
		s.pull(a, policy.Trigger{Reason: policy.ReasonCron})
	}
	if due || setBack {
		s.recordAll(a)
	}
	time.AfterFunc(min(schedule.Next(served).Sub(now), clockCheck), func() {
		s.postUnless(ctx, func() { s.follow(ctx, a, schedule) })
	})
}

// pull gives a trigger to every row of an app.
func (s *Supervisor) pull(a *app, event policy.Trigger) {
	for _, r := range inOrder(slices.Clone(a.rows)) {
		s.step(r, event)
	}
}

// postUnless runs work in the loop, unless its trigger is over by then.
func (s *Supervisor) postUnless(ctx context.Context, work func()) {
	s.loop.post(func() {
		if ctx.Err() == nil && !s.closing {
			work()
		}
	})
}

func (s *Supervisor) recordAll(a *app) {
	for _, r := range a.rows {
		s.record(r)
	}
}

// warn tells the log, and the user of the next command to end.
func (s *Supervisor) warn(a *app, text string) {
	name := a.Spec.Name
	if text = name + ": " + text; !slices.Contains(s.notices, text) {
		s.notices = append(s.notices, text)
	}
	s.herald.post(func() { s.Log.Warn(text, "app", name) })
}
