package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"threepm/cmd/3pm/internal/ecosystem"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy/spec"
)

func (p *program) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check an ecosystem file without starting anything",
		Long: `Check an ecosystem file and each of its profiles. A missing script, folder or
interpreter is only a warning, as the file may be meant for another machine.`,
		Example: `  3pm validate ecosystem.config.js
  3pm validate ecosystem.toml --env production --json`,
	}
	profile := cmd.Flags().String("env", "", "use this `profile`")
	asJSON := cmd.Flags().Bool("json", false, "print an array of each app's settings")
	var only only
	only.declare(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return misusef("validate takes one ecosystem file")
		}
		return p.validate(args[0], *profile, only, *asJSON)
	}
	return cmd
}

func (p *program) validate(path, profile string, only only, asJSON bool) error {
	shell := callerShell()
	file, err := ecosystem.Load(path, "", shell)
	if err != nil {
		return err
	}
	if err := only.check([]*ecosystem.File{file}); err != nil {
		return err
	}
	apps, err := file.Apps(profile)
	if err != nil {
		return err
	}
	p.warnOfFiles(file)
	views := []spec.View{}
	var names []string
	for _, app := range only.filter(apps) {
		if err := checkRunnable(app, shell); err != nil {
			p.sayf("3pm: warning: %v", err)
		}
		views, names = append(views, app.Spec.View()), append(names, app.Spec.Name)
	}
	if asJSON {
		return render.JSON(p.stdout, views)
	}
	return p.print([]byte(render.Escape(file.String()+" is valid: "+strings.Join(names, ", ")) + "\n"))
}
