package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/policy"
	"threepm/policy/spec"
)

// Start an app under a memory limit, look at it, and remove it.
func Example() {
	ctx := context.Background()
	agent := client.New(must(home.Find()))
	must(agent.EnsureAgent(ctx))

	settings := spec.Default()
	settings.Name, settings.Script, settings.MaxMemoryRestart = "worker", "sleep 600", 300<<20
	must(agent.Start(ctx, api.StartRequest{
		Apps:  []api.App{{Spec: settings, Origin: api.Origin{Base: must(os.Getwd())}}},
		Shell: spec.ParseEnviron(os.Environ()),
	}))
	for _, row := range must(agent.Rows(ctx, "worker")) {
		fmt.Println(row.Name, row.Status, row.Spec.MaxMemoryRestart)
	}
	must(agent.Delete(ctx, "worker"))
	// Output: worker online 300M
}

// Run a job, and learn how it ended.
func ExampleClient_Events() {
	ctx := context.Background()
	agent := client.New(must(home.Find()))
	must(agent.EnsureAgent(ctx))

	since := time.Now()
	job := must(spec.Default().With(spec.Patch{"name": "job", "script": "sleep 0.1; exit 3", "cwd": "/", "autorestart": false}))
	must(agent.Start(ctx, api.StartRequest{Apps: []api.App{{Spec: job}}, Shell: spec.ParseEnviron(os.Environ())}))
	for event, err := range agent.Events(ctx, since) {
		if must(event, err).Name == "job" && event.Event == policy.MilestoneExit {
			fmt.Println("exit code", *event.Exit.Code)
			break
		}
	}
	must(agent.Delete(ctx, "job"))
	// Output: exit code 3
}

// Tell errors apart by their kind.
func ExampleClient_Stop() {
	ctx := context.Background()
	agent := client.New(must(home.Find()))
	must(agent.EnsureAgent(ctx))

	_, err := agent.Stop(ctx, "nobody")
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		fmt.Println(refusal.Kind)
	}
	// Output: not_found
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
