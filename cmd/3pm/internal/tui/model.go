package tui

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"threepm/agent/api"
)

const noRow = -1

// A model is what the dashboard knows, and what the user has asked to see.
type model struct {
	report
	matches []api.Summary // the rows that pass the filter, by id
	// wanted is the id that the user chose. It outlasts an agent's absence.
	wanted    int
	top, page int // the first match on show, and how many fit

	filter  []rune
	typing  bool   // keys go to the filter
	zoom    pane   // the one that fills the screen
	asking  *order // it waits for a yes
	message string // it lasts until the next key
}

func (m *model) learn(r report) {
	m.report = r
	m.match()
	if o := m.asking; o != nil && !slices.ContainsFunc(m.rows, func(row api.Summary) bool { return row.ID == o.id && row.Name == o.name }) {
		m.asking = nil
	}
}

func (m *model) match() {
	filter := strings.ToLower(string(m.filter))
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), filter) }
	m.matches = m.matches[:0]
	for _, row := range m.rows {
		if has(row.Name) || strings.ToLower(row.Namespace) == filter || string(row.Status) == filter || strconv.Itoa(row.ID) == filter {
			m.matches = append(m.matches, row)
		}
	}
}

// cursor returns the place among the matches of the wanted row, or of the
// nearest to it. With no match it is negative.
func (m *model) cursor() int {
	at, _ := slices.BinarySearchFunc(m.matches, m.wanted, func(row api.Summary, id int) int { return row.ID - id })
	return min(at, len(m.matches)-1)
}

// focus returns the selected row's id.
func (m *model) focus() int {
	if len(m.matches) == 0 {
		return noRow
	}
	return m.matches[m.cursor()].ID
}

// press takes a key, and returns what the user has confirmed with it, if anything.
func (m *model) press(k key) (confirmed *order, quit bool) {
	asked := m.asking
	m.asking, m.message = nil, ""
	switch {
	case k == keyInterrupt:
		return nil, true
	case asked != nil && (k == 'y' || k == 'Y'):
		m.message = "waiting: " + asked.String()
		return asked, false
	case asked != nil:
	case k == keyEscape:
		m.wanted = max(0, m.focus())
		m.filter, m.typing, m.zoom = nil, false, noPane
		m.match()
	case m.typing && k >= 0:
		m.edit(k)
	case k == 'q':
		return nil, true
	case k == '/':
		m.typing = true
	case k == keyTab:
		m.zoom = (m.zoom + 1) % paneCount
	case len(m.matches) == 0:
	case k == 'r' || k == 's':
		row := m.matches[m.cursor()]
		m.asking = &order{stop: k == 's', id: row.ID, name: row.Name}
	default:
		m.wanted = m.matches[min(max(m.cursor()+m.stride(k), 0), len(m.matches)-1)].ID
	}
	return nil, false
}

func (m *model) edit(k key) {
	switch r := rune(k &^ pasted); {
	case k == keyEnter:
		m.typing = false
	case k == keyClear:
		m.filter = nil
	case k == keyBackspace:
		m.filter = m.filter[:max(0, len(m.filter)-1)]
	case !unicode.IsControl(r):
		m.filter = append(m.filter, r)
	}
	m.match()
}

// stride returns how many rows a key moves down by.
func (m *model) stride(k key) int {
	switch k {
	case keyUp, 'k':
		return -1
	case keyDown, 'j':
		return 1
	case keyPageUp:
		return -max(1, m.page)
	case keyPageDown:
		return max(1, m.page)
	case keyHome, 'g':
		return -len(m.matches)
	case keyEnd, 'G':
		return len(m.matches)
	default:
		return 0
	}
}
