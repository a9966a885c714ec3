// Command 3pm runs apps and guards their whole process trees. It is the client
// of 3pm-agent, which it starts when needed.
package main

import (
	"context"
	"os"

	"threepm/cmd/3pm/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
