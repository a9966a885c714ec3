package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"threepm/agent/client"
	"threepm/agent/home"
)

// TestMain gives the examples an agent to start, and a scratch home for it.
func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "3pm-examples"))
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "threepm/cmd/3pm-agent")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	scratch := filepath.Join(dir, "home")
	if err := errors.Join(build.Run(), os.Setenv(home.Variable, scratch), os.Setenv("THREEPM_SYSTEMD", "off"),
		os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))); err != nil {
		log.Panic(err)
	}
	defer func() {
		if _, err := client.New(home.Dir(scratch)).Kill(context.Background()); err != nil && !errors.Is(err, client.ErrNoAgent) {
			log.Panic(err)
		}
	}()
	m.Run()
}
