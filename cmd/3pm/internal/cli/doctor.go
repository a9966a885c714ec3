package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"threepm/cmd/3pm/internal/doctor"
	"threepm/cmd/3pm/internal/render"
)

func (p *program) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this host, and say how to mend what is amiss",
		Long: `Check hard limits, systemd, start at boot, versions, the log disk and the limits
on pipes and files. It changes nothing and starts no agent. The exit status is 1
if a check is a failure, and 0 if there are only warnings.`,
		Example: `  3pm doctor
  3pm doctor --json | jq -r .enforcement.mechanism`,
		Args: noArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the findings as an object")
	cmd.RunE = p.withAgent(func(ctx context.Context, _ []string) error {
		report := doctor.Gather(ctx, p.home, p.agent).Report()
		err := p.printReport(report, *asJSON)
		if err == nil && !report.OK {
			return errReported
		}
		return err
	})
	return cmd
}

func (p *program) printReport(report doctor.Report, asJSON bool) error {
	if asJSON {
		return render.JSON(p.stdout, report)
	}
	var out []byte
	for _, check := range report.Checks {
		out = fmt.Appendf(out, "%-8s %-12s %s\n", check.Status, check.Name, render.Escape(check.Detail))
		if check.Remedy != "" {
			out = fmt.Appendf(out, "%21s fix: %s\n", "", render.Escape(check.Remedy))
		}
	}
	return p.print(out)
}
