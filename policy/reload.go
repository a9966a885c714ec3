package policy

func (Reload) apply(t *step) {
	switch {
	case !t.Current.online() || t.Other.Gen != 0: // a row that does not serve has no request to lose
		Restart{ReasonUser}.apply(t)
	case t.Current.Exclusive:
		Restart{ReasonUser}.apply(t)
		t.Heir = Heir{Gen: t.Gen + 1, MustListen: t.Current.Listening}
	default:
		t.Other = t.nextIncarnation()
		t.Other.Standby = true
	}
}

func (Abandon) apply(t *step) { t.end(&t.Other, Cause{Reason: ReasonUser}) }

// replacing reports whether Other is a replacement that may yet take over.
func (s *State) replacing() bool { return s.Other.Gen != 0 && !s.Other.ending() }

// swap lets the replacement serve, and retires the incarnation before it.
func (t *step) swap() {
	t.Current, t.Other, t.Then = t.Other, t.Current, ""
	t.Wanted = true // the old incarnation's exit may just have cleared it
	t.Restarts++
	t.newSeries()
	t.serve(&t.Current)
	t.end(&t.Other, Cause{Reason: ReasonReload})
	if t.Other.Phase == Outlasting { // the apps that need it now have the replacement
		t.beginStop(&t.Other)
	}
}

// promote lets the replacement serve early, as the incarnation before it has died.
func (t *step) promote() {
	t.Current, t.Other, t.Wanted = t.Other, Incarnation{}, true
	t.Restarts++
	if t.Current.Phase != Spawning {
		t.serve(&t.Current)
		t.checkReady(&t.Current)
	}
}

// serve ends a standby. Until then a worker listens but accepts nothing, so one
// that dies young takes no request with it.
func (t *step) serve(i *Incarnation) {
	if i.Standby && i.Cluster {
		t.do(Tell{i.Gen, WordServe})
	}
	i.Standby = false
}

// NeedsOldSockets reports whether the sockets of the row's past incarnations
// must stay open, so that connections wait for the one to come.
func (s *State) NeedsOldSockets() bool {
	if s.Current.Gen == 0 {
		return s.RespawnAt != 0 || s.Awaiting
	}
	return s.Current.Phase != Settled || s.Current.Cluster && !s.Current.Listening
}

// A Rollout is a reload of an app's rows, one after another. The zero value has not begun.
type Rollout struct {
	// Row is the index of the row whose turn it is.
	Row int
	// Gen is that row's replacement, once it has been asked for.
	Gen uint64
}

// Advance takes the rollout as far as the rows' states allow. Call it after each
// step of rows[r.Row]. If reload is set, step that row with [Reload] and call
// again. Any outcome but Pending ends the rollout, and a failure is that row's.
func (r *Rollout) Advance(rows []*State) (outcome Outcome, reload bool) {
	for ; r.Row < len(rows); r.Row, r.Gen = r.Row+1, 0 {
		s := rows[r.Row]
		if r.Gen == 0 {
			if s.Order.Wait == WaitForUser {
				return Blocked, false
			}
			if s.Order.Wait != NoWait || s.Other.Gen != 0 { // Other remains from an earlier reload
				return Pending, false
			}
			r.Gen = s.Gen + 1
			return Pending, true
		}
		if outcome := s.StartOutcome(r.Gen, GoalSettled); outcome != Succeeded {
			return outcome, false
		}
		if s.Other.Gen != 0 {
			return Pending, false
		}
	}
	return Succeeded, false
}
