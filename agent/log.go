package agent

import (
	"log/slog"
	"os"

	"threepm/agent/home"
	"threepm/agent/internal/keep"
	"threepm/units/systemd"
)

// maxLogSize is where the agent's own log starts over, keeping the last one.
const maxLogSize = 10 << 20

// newLogger logs to the home for a detached agent, and else to standard error or
// the journal behind it.
func newLogger(dir home.Dir, keeper *keep.Keeper) *slog.Logger {
	if _, detached := keeper.Link(); detached {
		return slog.New(slog.NewTextHandler(&logFile{path: dir.AgentLog()}, nil))
	}
	if journal, ok := systemd.Journal("3pm-agent"); ok {
		return slog.New(journal)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, nil))
}

// A logFile is a bounded log. Its handler makes writers take turns.
type logFile struct{ path string }

func (l *logFile) Write(line []byte) (int, error) {
	file, err := openLog(l.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxLogSize {
		defer os.Rename(l.path, l.path+".1") //nolint:errcheck // the next line tries again
	}
	return file.Write(line)
}

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
