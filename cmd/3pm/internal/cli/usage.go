package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"threepm/policy/spec"
)

// usage writes the part of a command's help that follows its description.
func (p *program) usage(cmd *cobra.Command) error {
	out := fmt.Appendf(nil, "Usage:\n  %s\n", cmd.UseLine())
	if len(cmd.Aliases) > 0 {
		out = fmt.Appendf(out, "\nAliases:\n  %s\n", strings.Join(cmd.Aliases, ", "))
	}
	out = fmt.Appendf(out, "\nExamples:\n%s\n", cmd.Example)
	if cmd.HasSubCommands() {
		out = append(out, "\nCommands:\n"...)
	}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			out = fmt.Appendf(out, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	for _, part := range flagParts(cmd.Flags()) {
		out = fmt.Appendf(out, "\n%s:\n%s", part.Name(), part.FlagUsagesWrapped(p.screen.Columns))
	}
	_, err := cmd.OutOrStderr().Write(out)
	return err
}

// flagParts sorts the flags that help lists into sets that are named by their headings.
func flagParts(flags *pflag.FlagSet) []*pflag.FlagSet {
	var parts []*pflag.FlagSet
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		heading := cmp.Or(strings.Join(flag.Annotations[headingKey], ""), "Flags")
		i := slices.IndexFunc(parts, func(part *pflag.FlagSet) bool { return part.Name() == heading })
		if i < 0 {
			i, parts = len(parts), append(parts, pflag.NewFlagSet(heading, pflag.ContinueOnError))
			parts[i].SortFlags = false
		}
		// pflag would print a switch's "[=true|false]", which nobody types.
		shown := *flag
		shown.Value, shown.NoOptDefVal = struct{ pflag.Value }{flag.Value}, ""
		parts[i].AddFlag(&shown)
	})
	return parts
}

func helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Explain a command",
		Example: "  3pm help start",
		RunE: func(_ *cobra.Command, args []string) error {
			cmd, rest, err := root.Find(args)
			if err != nil || cmd == root && len(rest) > 0 {
				return unknownCommand(root, args)
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		},
	}
}

func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(root.ErrOrStderr(), root.UsageString(), "\n")
		return misusef("give a command")
	}
	if advice := insteadOf(args[0]); advice != "" {
		return misusef("3pm has no %s command; %s", args[0], advice)
	}
	var names []string
	for _, cmd := range root.Commands() {
		names = append(append(names, cmd.Name()), cmd.Aliases...)
	}
	return misusef("unknown command %q; did you mean %s?", args[0], spec.Nearest(args[0], names))
}

func flagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return usageError{err}
	}
	if remedy := insteadOfFlag(cmd.Name(), unknown.GetSpecifiedName()); remedy != "" {
		return misusef("%w; %s", err, remedy)
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden || flag.Annotations[headingKey] != nil {
			names = append(names, flag.Name)
		}
	})
	return misusef("%w; did you mean --%s?", err, spec.Nearest(unknown.GetSpecifiedName(), names))
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return misusef("%s takes no arguments, but got %q", cmd.Name(), args[0])
	}
	return nil
}

func someTargets(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return misusef(`%s needs a target: a name, an id, a namespace, a /regex/, a file or "all"`, cmd.Name())
	}
	return nil
}
