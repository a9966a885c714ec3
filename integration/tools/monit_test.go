package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"threepm/integration/internal/harness"
)

// A window is a shell of 80 by 24 in a tmux server of the test's own.
type window struct{ rig }

func (r rig) openWindow() window {
	harness.Need(r.T, "tmux")
	w := window{r}
	w.tmux("new-session", "-d", "-x", "80", "-y", "24", "PS1='ready> ' exec sh -i")
	r.Cleanup(func() { w.tmux("kill-server") })
	w.await(`^ready>`)
	return w
}

func (w window) tmux(args ...string) string {
	w.Helper()
	return w.run("tmux", append([]string{"-u", "-f", os.DevNull, "-S", "tmux.sock"}, args...)...)
}

func (w window) keys(keys ...string) { w.tmux(append([]string{"send-keys"}, keys...)...) }

func (w window) resize(columns, lines int) {
	w.tmux("resize-window", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(lines))
}

// await returns the screen once every pattern matches it.
func (w window) await(patterns ...string) (screen string) {
	w.Helper()
	w.check(harness.Await(func() error {
		screen = w.tmux("capture-pane", "-p")
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(screen) {
				return fmt.Errorf("no %s on the screen:\n%s", pattern, screen)
			}
		}
		return nil
	}))
	return screen
}

// footer matches the help on the screen's last line.
const footer = `^q quit.*\n\z`

func testDashboard(r rig) {
	w := r.openWindow()
	w.keys("3pm monit", "Enter")
	w.await(`no agent is running`, footer)
	r.write("web.sh", "echo hello; echo oops >&2; sleep 601 & wait\n")
	r.run("3pm", "start", "web.sh", "--max-memory-restart", "300M", "--max-cpu-percent", "500")
	r.run("3pm", "start", "echo second; exec sleep 602", "--name", "worker")
	w.await(`2 of 2 online`, `^> +0 +web +online`, `cpu \d+%, limit 500%.*memory \S+, limit 300M`,
		`^┄{39} ┄{39}$`, `[▁▂▃]$`, `└ sleep 601`, `^  hello$`, `^! oops$`, footer)

	w.keys("Down")
	if screen := w.await(`^> +1 +worker`, `^  second$`, `sleep 602`); strings.Contains(screen, "hello") {
		r.Errorf("the last row's log remains:\n%s", screen)
	}
	r.run("3pm", "update")
	w.keys("r")
	w.await(`^press y to restart 1\|worker$`)
	w.keys("y")
	w.await(`^done: restart 1\|worker$`, `^  second\n  second$`)
	w.keys("/", "web", "Enter", "s", "y")
	w.await(`/web matches 1`, `^> +0 +web +stopped`, `1 of 2 online`)
	w.keys("Escape")
	w.await(`^  +1 +worker +online`)

	for _, size := range [][2]int{{40, 10}, {20, 3}, {132, 50}} {
		w.resize(size[0], size[1])
		w.await(`\A3pm  1 of 2`, `^> +0 +web`, fmt.Sprintf(`\A(.*\n){%d}`, size[1]-1)+footer)
	}
	w.keys("Tab")
	w.await(`\A.*\n─ logs ─{125}$`)
	r.run("3pm", "kill")
	w.await(`no agent is running`)
	r.run("3pm", "resurrect")
	w.await(`1 of 2 online`, `hello`)
}

func testDashboardWithHostileText(r rig) {
	r.write("text", strings.Repeat("日本語👩‍👩‍👧", 1000)+"\n\x1b]2;taken\a\x1b[2J\x1b[?1049l\r\xff\u202e\n\x1b[31mred\ttab\n")
	r.run("3pm", "start", "cat text; sleep 600; : '\x1b[2J'", "--name", "$(id) %s "+strings.Repeat("界", 39))
	w := r.openWindow()
	w.keys("3pm dash", "Enter")
	w.await(`\A3pm  1 of 1 online`, `^> +0 +\$\(id\) %s 界+… +online`, `^  日本語`, `^  red    tab$`,
		regexp.QuoteMeta(`\x1b]2;taken\a\x1b[2J\x1b[?1049l\r\xff\u202e`), footer)
	if title := w.tmux("display-message", "-p", "#{pane_title}"); strings.Contains(title, "taken") {
		r.Errorf("a log set the title to %q", title)
	}
}

func testDashboardWithALongList(r rig) {
	r.run("3pm", "start", "sleep 600", "--name", "many", "-i", "1000", "--no-autostart")
	w := r.openWindow()
	w.keys("3pm dashboard", "Enter")
	w.await(`0 of 1000 online`, `^> +0 +many`)
	w.keys("End", "PageUp")
	w.await(`^> +993 +many`, `─ logs`)
	w.keys("/", "500", "Enter", "r", "y")
	w.await(`1 of 1000 online`, `^> +500 +many +online`, `processes: 1`)
}

func testDashboardRestoresTheTerminal(r rig) {
	r.run("3pm", "start", "sleep 600", "--name", "app")
	w := r.openWindow()
	w.keys("stty -g >before; 3pm monit | cat; 3pm monit nobody", "Enter")
	w.await(`needs a terminal`, `no app or namespace is named "nobody"`)
	restored := func(how string) {
		r.Helper()
		w.await(`^ready>\s*\z`)
		w.keys("stty -g | cmp - before && echo same after "+how, "Enter")
		w.await(`^same after ` + how + `$`)
		if modes := w.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"); modes != "0 1 1\n" {
			r.Errorf("after %s, the alternate screen, cursor and wrapping are %s", how, modes)
		}
	}
	open := func() (pid int) {
		w.keys("clear; sh -c 'echo $$ >pid; exec 3pm monit'", "Enter")
		w.await(`^> +0 +app`)
		return r.number(r.read(filepath.Join(r.Dir, "pid")))
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		r.check(syscall.Kill(open(), signal))
		restored(signal.String())
	}
	open()
	w.keys("C-z")
	restored("a stop")
	w.keys("fg", "Enter")
	w.await(`^> +0 +app`, footer)
	w.keys("C-c")
	restored("Ctrl-C")

	open()
	agent := r.number(regexp.MustCompile(`\d+\n`).FindString(r.run("3pm", "ping")))
	r.check(syscall.Kill(agent, syscall.SIGSTOP))
	defer func() { r.check(syscall.Kill(agent, syscall.SIGCONT)) }()
	w.await(`the agent does not answer`, `^> +0 +app`)
	w.keys("q")
	restored("q")
}

func (r rig) number(text string) int {
	r.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(text))
	r.check(err)
	return n
}
