package supervisor

import (
	"threepm/agent/account"
	"threepm/agent/api"
	"threepm/agent/internal/logs"
	"threepm/policy/spec"
)

// Flush empties the log files of rows.
func (s *Supervisor) Flush(selection api.Selection) (api.Result, error) {
	return s.act(selection.Targets, func(o *operation, r *row) {
		o.rows = append(o.rows, r)
		s.withLogs(o, r, s.Logs.Empty)
	})
}

// ReloadLogs makes sure that running rows' files exist and can be written.
// Output finds a renamed file's successor without it.
func (s *Supervisor) ReloadLogs() (api.Result, error) {
	return s.act([]string{everything}, func(o *operation, r *row) { s.redirect(o, []*row{r}) })
}

// redirect sends running rows' output to the files that the rows now show,
// whose names depend on how many rows the app has.
func (s *Supervisor) redirect(o *operation, rows []*row) {
	for _, r := range rows {
		if r.state.Running() {
			s.withLogs(o, r, s.Logs.Direct)
		}
	}
}

// withLogs has o await some work on a row's files, outside the loop.
func (s *Supervisor) withLogs(o *operation, r *row, work func(logs.Route, *account.Account) error) {
	route, settings := s.route(r), r.spec()
	s.chore(o, r, func() error { return onRoute(route, settings, work) })
}

func onRoute(route logs.Route, settings *spec.Spec, work func(logs.Route, *account.Account) error) error {
	who, err := account.For(settings)
	if err != nil {
		return err
	}
	return work(route, who)
}

func (s *Supervisor) route(r *row) logs.Route {
	return logs.RouteFor(r.spec(), s.Home.Logs(), r.id, len(r.app.rows))
}
