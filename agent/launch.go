package agent

import (
	"os"
	"path/filepath"

	"threepm/agent/home"
	"threepm/procfs"
)

// Launch starts an agent for a command that needs one. Once that serves, it
// closes standard error; it may then live on as the agent's parent.
func Launch() error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	if err := dir.Prepare(); err != nil {
		return err
	}
	if err := leaveDemand(dir); err != nil {
		return err
	}
	return runDetached(dir)
}

// A demand tells the next agent that a command started it, by whichever route.
// It is a link to the boot's id, so that it needs no disk space and a reboot
// voids it.
func demandPath(dir home.Dir) string { return filepath.Join(dir.Run(), "on-demand") }

func leaveDemand(dir home.Dir) error {
	bootID, err := procfs.BootID()
	if err != nil {
		return err
	}
	if left, _ := os.Readlink(demandPath(dir)); left == bootID {
		return nil
	}
	withdrawDemand(dir)
	if err := os.Symlink(bootID, demandPath(dir)); !os.IsExist(err) {
		return err
	}
	return nil
}

func takeDemand(dir home.Dir) bool {
	left, err := os.Readlink(demandPath(dir))
	withdrawDemand(dir)
	bootID, _ := procfs.BootID() // without one, nothing matches
	return err == nil && left == bootID
}

func withdrawDemand(dir home.Dir) { os.Remove(demandPath(dir)) }
