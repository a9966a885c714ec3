package tools

import "strings"

func testOnlyATerminalIsColoured(r rig) {
	const coloured = "monline" // the end of an escape sequence, and then the status
	r.run("3pm", "start", "sleep 600", "--name", "idle")
	if list := r.run("3pm", "ls"); strings.Contains(list, "\x1b") {
		r.Errorf("a pipe got colours: %q", list)
	}
	w := r.openWindow()
	for _, test := range []struct {
		command string
		want    bool
	}{{"3pm ls", true}, {"NO_COLOR=1 3pm ls", false}, {"3pm ls --no-color", false}} {
		w.keys(`printf '\033[H\033[2J'; `+test.command, "Enter")
		w.await(`\Aid .*\n.*online.*\nready>\s*\z`)
		if screen := w.tmux("capture-pane", "-p", "-e"); strings.Contains(screen, coloured) != test.want {
			r.Errorf("%s: want colours %v, got %q", test.command, test.want, screen)
		}
		w.keys("#", "Enter") // so that this screen does not pass for the next
		w.await(`^ready> #\nready>`)
	}
}
