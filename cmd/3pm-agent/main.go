// Command 3pm-agent runs and guards the apps of one home. systemd or the 3pm
// command starts it; people seldom do.
package main

import (
	"fmt"
	"os"
	"strings"

	"threepm/agent"
	"threepm/agent/api"
)

const usage = `usage: 3pm-agent [--version]

Runs the agent of THREEPM_HOME in the foreground, and brings back the wanted
apps. Any 3pm command that needs an agent starts one by itself.
`

func main() {
	var err error
	verb, argument, _ := strings.Cut(strings.Join(os.Args[1:], " "), " ")
	switch verb {
	case "":
		agent.LowerFileLimit()
		err = agent.Run()
	case agent.HelperCommand:
		agent.RunHelper(argument)
		os.Exit(127)
	case "runtime":
		if err := agent.RunRuntime(argument); err != nil { // the user ran 3pm, and gets its form of failure
			fmt.Fprintln(os.Stderr, "3pm:", err)
			os.Exit(agent.ExitFailure)
		}
	case "launch":
		err = agent.Launch()
	case agent.CheckCommand:
		var verdict string
		if verdict, err = agent.Check(argument); err == nil {
			fmt.Println(verdict)
		}
	case "--version":
		fmt.Println(api.Version)
	case "--help", "-h":
		fmt.Print(usage)
	default:
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(agent.ExitCode(err))
	}
}
