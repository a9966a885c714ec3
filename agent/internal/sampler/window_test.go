package sampler

import "testing"

func TestWindowCoversTwoSweeps(t *testing.T) {
	var w window // of an adopted tree
	for i, want := range []span{
		{cursor: 5000, list: true},
		{first: 5000 - overlap, cursor: 5010},
		{first: 5001, cursor: 5020},
		{first: 5011, cursor: 5020},
		{first: 5021, cursor: 5020},
		{first: 5021, cursor: 400, list: true}, // wrapped
		{first: 5021, cursor: 410, list: true},
		{first: 401, cursor: 420},
		{first: 411, cursor: 900_000, list: true}, // too many to probe
		{list: true}, // unreadable
		{cursor: 900_010, list: true},
	} {
		if got := w.span(want.cursor); got != want {
			t.Errorf("sweep %d: span = %+v, want %+v", i, got, want)
		}
		w = w.advance(want.cursor)
	}
}

func TestUnionCoversBoth(t *testing.T) {
	near, far := span{first: 390, cursor: 400}, span{first: 350, cursor: 400}
	wrapped, all := span{first: 5000, cursor: 400, list: true}, span{cursor: 400, list: true}
	for _, tt := range []struct{ a, b, want span }{
		{span{}, near, near}, {span{}, wrapped, wrapped},
		{near, far, far}, {far, near, far},
		{near, wrapped, wrapped}, {wrapped, near, wrapped},
		{wrapped, all, all}, {all, wrapped, all},
	} {
		if got := tt.a.union(tt.b); got != tt.want {
			t.Errorf("%+v and %+v = %+v, want %+v", tt.a, tt.b, got, tt.want)
		}
	}
	if !wrapped.picks(5000) || !wrapped.picks(400) || wrapped.picks(401) || !all.picks(401) {
		t.Error("a listing picks the wrong pids")
	}
}
