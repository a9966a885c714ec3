package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"threepm/agent/api"
	"threepm/agent/logline"
	"threepm/cmd/3pm/internal/render"
	"threepm/cmd/3pm/internal/tail"
	"threepm/policy/spec"
)

const (
	pollPeriod    = 50 * time.Millisecond
	refreshPeriod = time.Second // between looks for new rows
)

type logOptions struct {
	lines              int
	out, err, nostream bool
	raw, json          bool
	timestamp          string
}

func (p *program) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs [TARGET...]",
		Aliases: []string{"log"},
		Short:   "Print the end of apps' logs, and follow them",
		Example: `  3pm logs
  3pm logs api --err
  3pm logs api --lines 200 --nostream | grep timeout
  3pm logs --json | jq .message`,
	}
	var options logOptions
	flags := cmd.Flags()
	flags.IntVarP(&options.lines, "lines", "n", 15, "start with this `number` of lines from each file")
	flags.BoolVar(&options.out, "out", false, "show standard output alone")
	flags.BoolVar(&options.err, "err", false, "show standard error alone")
	flags.BoolVar(&options.nostream, "nostream", false, "print the last lines and return")
	flags.BoolVar(&options.raw, "raw", false, "leave out the id and name before each line")
	flags.BoolVar(&options.json, "json", false, "print one JSON object for each line")
	flags.StringVar(&options.timestamp, "timestamp", "", "put the time, in this `format`, before each new line")
	follow := flags.BoolP("follow", "f", true, "go on to print new lines")
	flags.Lookup("timestamp").NoOptDefVal = logline.TimeFormat
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		if options.lines < 0 {
			return misusef("--lines: must be 0 or more, not %d", options.lines)
		}
		options.nostream = options.nostream || !*follow
		// A reader that has seen enough, such as head, is no failure.
		signal.Ignore(syscall.SIGPIPE)
		if err := p.logs(ctx, targets, options); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil
	})
}

// A logFile is a file that rows write to, under the prefix of the first.
type logFile struct {
	tail.Source
	prefix string
	colour render.Colour
	style  logline.Style
	// hasObjects says that the lines are JSON already, but for those from before log_type was set.
	hasObjects bool
}

// files lists the rows' chosen files, a shared one as often as it is named.
func (o logOptions) files(rows []api.Row) []logFile {
	var files []logFile
	for i := range rows {
		row := &rows[i]
		if o.out || !o.err {
			files = append(files, o.file(row, false))
		}
		if o.err || !o.out {
			files = append(files, o.file(row, true))
		}
	}
	return files
}

func (o logOptions) file(row *api.Row, stderr bool) logFile {
	file := logFile{Source: tail.Of(row, row.OutFile), colour: render.Green}
	if stderr {
		file = logFile{Source: tail.Of(row, row.ErrorFile), colour: render.Red}
	}
	if file.Path == os.DevNull && row.LogFile != nil { // the one place where the stream is kept
		file.Source = tail.Of(row, *row.LogFile)
	}
	if !o.raw && !o.json {
		file.prefix = fmt.Sprintf("%d|%s | ", row.ID, row.Name)
	}
	file.style = logline.Style{Format: o.timestamp, JSON: o.json, App: row.Name, ID: row.ID, Stderr: stderr}
	file.hasObjects = o.json && row.Spec.LogType == spec.LogJSON
	return file
}

// A logView is the logs on show.
type logView struct {
	lines   *render.Lines
	known   map[string]bool // by path
	streams []logStream
}

type logStream struct {
	log *tail.Log
	out io.Writer
}

// add opens a file, and returns nil if it is on show already.
func (v *logView) add(file logFile, open func(source tail.Source) (*tail.Log, error)) (*logStream, error) {
	if v.known[file.Path] {
		return nil, nil
	}
	v.known[file.Path] = true
	log, err := open(file.Source)
	if err != nil {
		log.Close()
		return nil, fmt.Errorf("cannot read the log: %w", err)
	}
	stream := logStream{log, v.lines.StyledWriter(file.prefix, file.colour, file.style, file.hasObjects)}
	v.streams = append(v.streams, stream)
	return &stream, nil
}

func (v *logView) close() {
	for _, stream := range v.streams {
		stream.log.Close()
	}
}

func (p *program) logs(ctx context.Context, targets []string, options logOptions) error {
	open := p.lateOpener(options)
	rows, err := p.agent.Rows(ctx, targets...)
	if err != nil {
		return err
	}
	view := &logView{lines: render.NewLines(p.stdout, p.screen), known: map[string]bool{}}
	defer view.close()
	var unreadable error
	for _, file := range options.files(rows) {
		stream, err := view.add(file, options.openAtEnd)
		if err != nil {
			p.sayf("3pm: %v", err)
			unreadable = errReported
		}
		if stream == nil || !stream.log.Pending() {
			continue
		}
		if !options.raw && !options.json {
			p.sayf("%s, last %d lines:", file.Path, options.lines)
		}
		err = stream.log.Drain(stream.out)
		view.lines.EndLine()
		if err := errors.Join(err, view.lines.Flush()); err != nil {
			return err
		}
	}
	if options.nostream {
		return unreadable
	}
	return p.follow(ctx, view, func() {
		// The targets may be gone for a moment in a deploy, and so may the agent.
		rows, _ := p.agent.Rows(ctx, targets...)
		for _, file := range options.files(rows) {
			if _, err := view.add(file, open); err != nil {
				p.sayf("3pm: %v", err)
			}
		}
	})
}

func (o logOptions) openAtEnd(source tail.Source) (*tail.Log, error) {
	return tail.Last(source, o.lines)
}

// lateOpener returns the way to open the log of a row that appears later. One
// in the home is shown from its present size, so that no first line is missed.
func (p *program) lateOpener(options logOptions) func(source tail.Source) (*tail.Log, error) {
	if options.nostream {
		return options.openAtEnd
	}
	sizes := map[string]int64{}
	entries, _ := os.ReadDir(p.home.Logs()) // no folder, no logs yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sizes[entry.Name()] = info.Size()
		}
	}
	return func(source tail.Source) (*tail.Log, error) {
		if filepath.Dir(source.Path) == p.home.Logs() {
			return tail.From(source, sizes[filepath.Base(source.Path)])
		}
		return options.openAtEnd(source)
	}
}

func (p *program) follow(ctx context.Context, view *logView, refresh func()) error {
	poll, look := time.NewTicker(pollPeriod), time.NewTicker(refreshPeriod)
	defer poll.Stop()
	defer look.Stop()
	for !readerGone(p.stdout) {
		select {
		case <-ctx.Done():
			view.lines.EndLine()
			return view.lines.Flush()
		case <-look.C:
			refresh()
		case <-poll.C:
		}
		view.lines.Now = time.Now()
		for _, stream := range view.streams {
			if err := stream.log.Poll(stream.out); err != nil {
				return err
			}
		}
		if err := view.lines.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// readerGone reports whether w is a pipe that nobody reads any more, which a
// quiet log would otherwise never find out.
func readerGone(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	fds := []unix.PollFd{{Fd: int32(file.Fd())}}
	n, err := unix.Poll(fds, 0)
	return err == nil && n > 0 && fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
