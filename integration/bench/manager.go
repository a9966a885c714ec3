package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// A manager is 3pm or a peer. Each restarts its apps whenever they exit and
// sends each app's output to a file of its own, undecorated and unrotated.
type manager interface {
	fmt.Stringer
	// install builds the manager into bin, or finds it on PATH. The error
	// for one that is absent wraps exec.ErrNotFound.
	install(ctx context.Context, bin string) error
	// configure writes what the manager needs to run apps into dir, an empty
	// folder, and says how to drive it. It is not timed.
	configure(bin, dir string, apps []app) (commands, error)
}

// commands drive one configured manager. Either start leaves a daemon behind
// and stop ends it, or start is the manager itself and stopSignal ends it.
type commands struct {
	env        []string
	start      []string
	list       []string
	stop       []string
	stopSignal syscall.Signal
	// clusterCLI takes pm2's start -i, reload and delete. It is empty without a cluster mode.
	clusterCLI string
}

func allManagers() []manager {
	return []manager{threePM{}, pm2{}, supervisord{}, processCompose{}, runit{}}
}

func onPath(programs ...string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
