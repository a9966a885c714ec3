package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
)

func (p *program) updateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "update",
		Aliases: []string{"updatePM2"},
		Short:   "Replace the agent with the installed version; apps keep running",
		Long: `Replace the running agent, in place, with the 3pm-agent beside this program.
No app is restarted. If the new one cannot take over, the old one serves on.`,
		Example: "  3pm update",
		Args:    noArgs,
		RunE: p.withAgent(func(ctx context.Context, _ []string) error {
			program, err := client.FindAgent()
			if err != nil {
				return err
			}
			p.agent.OnOtherVersion = nil // that is being mended
			slow := time.AfterFunc(2*time.Second, func() { p.notify("3pm: the update waits for the commands in progress, for up to 75 s") })
			agent, err := p.agent.Update(ctx, api.UpdateRequest{Program: program})
			slow.Stop()
			if errors.Is(err, client.ErrNoAgent) {
				p.sayf("%v; there is nothing to update", err)
				return nil
			} else if err != nil {
				return err
			}
			return p.print(fmt.Appendf(nil, "updated: agent %s, pid %d\n", agent.Version, agent.PID))
		}),
	}
}

// versionNotice returns what tells the user, once, of an agent of another version.
func (p *program) versionNotice() func(string) {
	var once sync.Once
	return func(version string) {
		once.Do(func() {
			p.sayf("3pm: this is version %s and the agent is %s; bring it in line with: 3pm update", api.Version, version)
		})
	}
}
