package sampler

const (
	// maxProbes is the widest range of pids that is probed rather than listed.
	maxProbes = 1 << 15
	// overlap is how far behind the cursor a window starts after a full listing,
	// to cover forks that had a pid but were not yet visible.
	overlap = 256
)

// window says where the unknown members of a tree can be, in terms of the
// cursor: the last pid handed out, 0 if unknown. The zero window says anywhere.
type window struct {
	// first is the earliest pid handed out since the sweep before last, and next
	// the earliest since the last one.
	first, next int
}

func windowFrom(pid int) window { return window{first: pid, next: pid} }

// advance moves the window on at the end of a sweep.
func (w window) advance(cursor int) window {
	if cursor == 0 {
		return window{}
	}
	if w.next == 0 {
		w.next = max(1, cursor-overlap)
	}
	return window{first: w.next, next: cursor + 1}
}

// span returns the pids to search, now that the cursor is where it is.
func (w window) span(cursor int) span {
	if cursor == 0 || w.first == 0 {
		return span{cursor: cursor, list: true}
	}
	wrapped := max(w.first, w.next) > cursor+1
	return span{first: w.first, cursor: cursor, list: wrapped || cursor-w.first > maxProbes}
}

// span is the pids of one search. They are probed from first to cursor, unless
// list is set: then they are picked from a listing, and may wrap around.
type span struct {
	first, cursor int
	list          bool
}

// picks reports whether a pid from the listing is in the span.
func (s span) picks(pid int) bool { return pid >= s.first || pid <= s.cursor }

// rest returns what needs another look once the span has been searched.
func (s span) rest() window {
	first := max(1, s.cursor-overlap)
	if !s.list {
		first = max(first, s.first)
	}
	return windowFrom(first)
}

// union returns a span that covers two with the same cursor. The zero span is empty.
func (s span) union(other span) span {
	if s.list != other.list { // a listing picks all that can be probed
		if s.list {
			return s
		}
		return other
	}
	if s == (span{}) || other.first < s.first {
		return other
	}
	return s
}
