package spawn

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// pidFile returns the path of the row's pid file, or "".
func (p *Process) pidFile() string {
	path := p.plan.Spec.PIDFile
	if path == "" || p.plan.Rows <= 1 {
		return path
	}
	extension := filepath.Ext(path)
	return fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), p.plan.Marker.ID, extension)
}

func (p *Process) writePIDFile() {
	path := p.pidFile()
	if path == "" {
		return
	}
	err := p.account.Guard(path, func() error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(strconv.Itoa(p.leader.PID)), 0o644)
	})
	if err != nil {
		p.spawner.Log.Warn("cannot write pid_file", "app", p.plan.Spec.Name, "error", err)
	}
}

// removePIDFile leaves the file to a replacement that has written its own pid.
func (p *Process) removePIDFile() {
	if path := p.pidFile(); path != "" {
		_ = p.account.Guard(path, func() error { // one that is gone needs no removing
			if pid, err := os.ReadFile(path); string(pid) != strconv.Itoa(p.leader.PID) {
				return err
			}
			return os.Remove(path)
		})
	}
}
