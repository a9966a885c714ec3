package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"threepm/cmd/3pm/internal/ecosystem"
	"threepm/cmd/3pm/internal/render"
)

func (p *program) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Aliases: []string{"ecosystem"},
		Short:   "Write an ecosystem file to begin with",
		Long:    "Write a commented ecosystem.toml in this folder, unless it has an ecosystem file.",
		Example: "  3pm init",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 && !slices.Equal(args, []string{"simple"}) { // pm2's word for a short one
				return misusef("init takes no arguments")
			}
			return p.writeStarter("ecosystem.toml")
		},
	}
}

func (p *program) writeStarter(path string) error {
	const taken = "%s exists already; edit it, or move it away first"
	// With two files, a bare start would no longer know which to run.
	if other, err := ecosystem.Find("."); err == nil {
		return fmt.Errorf(taken, other)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf(taken, path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(ecosystem.Starter)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	p.sayf("Wrote %s. Name your script in it, then run: 3pm start", path)
	return nil
}

func (p *program) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print a JSON Schema of ecosystem files, for editors",
		Example: "  3pm schema > ecosystem.schema.json",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return misusef("schema takes no arguments")
			}
			return render.JSON(p.stdout, ecosystem.FileSchema())
		},
	}
}
