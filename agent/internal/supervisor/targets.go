package supervisor

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"threepm/agent/api"
	"threepm/policy/spec"
)

// everything is the target that matches every row, even when there is none.
const everything = "all"

// find returns the rows that the targets match, by id. It runs in the loop.
func (s *Supervisor) find(targets ...string) ([]*row, error) {
	var rows []*row
	var byName map[string]*app
	if len(targets) > 1 { // a file's apps come as one target each
		byName = make(map[string]*app, len(s.apps))
		for _, a := range s.apps {
			byName[a.Spec.Name] = a
		}
	}
	for _, target := range targets {
		if a := byName[target]; a != nil {
			rows = append(rows, a.rows...)
			continue
		}
		matched, err := s.match(target)
		if err != nil {
			return nil, err
		}
		rows = append(rows, matched...)
	}
	slices.SortFunc(rows, func(a, b *row) int { return a.id - b.id })
	return slices.Compact(rows), nil
}

func (s *Supervisor) match(target string) ([]*row, error) {
	if target == everything {
		return s.rowsWhere(func(*spec.Spec) bool { return true }), nil
	}
	if id, err := strconv.ParseUint(target, 10, 31); err == nil {
		if r := s.rows[int(id)]; r != nil && r.gone == nil {
			return []*row{r}, nil
		}
		return nil, api.Errorf(api.KindNotFound, "no row has the id %d; 3pm ls lists them", id)
	}
	if len(target) > 2 && strings.HasPrefix(target, "/") && strings.HasSuffix(target, "/") {
		pattern, err := regexp.Compile(target[1 : len(target)-1])
		if err != nil {
			return nil, api.Errorf(api.KindInvalid, "the target %s: %v", target, err)
		}
		if rows := s.rowsWhere(func(app *spec.Spec) bool { return pattern.MatchString(app.Name) }); rows != nil {
			return rows, nil
		}
		return nil, api.Errorf(api.KindNotFound, "no app's name matches %s; 3pm ls lists them", target)
	}
	if rows := s.rowsWhere(func(app *spec.Spec) bool { return app.Name == target }); rows != nil {
		return rows, nil
	}
	if rows := s.rowsWhere(func(app *spec.Spec) bool { return app.Namespace == target || app.Script == target }); rows != nil {
		return rows, nil
	}
	return nil, api.Errorf(api.KindNotFound, "no app or namespace is named %q; 3pm ls lists them", target)
}

func (s *Supervisor) rowsWhere(matches func(*spec.Spec) bool) []*row {
	var rows []*row
	for _, a := range s.apps {
		if matches(&a.Spec) {
			rows = append(rows, a.rows...)
		}
	}
	return rows
}
