// Package manpages owns 3pm's man pages, which follow from its help. Only the
// package build uses it, through write.go.
package manpages

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/cli"
)

// WriteAll writes every page into a folder.
func WriteAll(dir string) error {
	root := cli.Commands()
	for _, cmd := range append(listed(root), root) {
		if err := os.WriteFile(filepath.Join(dir, title(cmd)+".1"), []byte(page(cmd)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func listed(cmd *cobra.Command) (subs []*cobra.Command) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			subs = append(subs, sub)
		}
	}
	return subs
}

func title(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func page(cmd *cobra.Command) string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 \"\" \"3pm %s\" \"3pm manual\"\n.nh\n.ad l\n", strings.ToUpper(title(cmd)), api.Version)
	section := func(name, body string) {
		if body != "" {
			fmt.Fprintf(&out, ".SH %s\n%s\n", name, strings.TrimSuffix(body, "\n"))
		}
	}
	section("NAME", text(title(cmd)+" - "+cmd.Short))
	section("SYNOPSIS", text(cmd.UseLine()))
	section("DESCRIPTION", strings.ReplaceAll(text(cmd.Long), "\n\n", "\n.PP\n"))
	section("ALIASES", text(strings.Join(cmd.Aliases, ", ")))
	var commands strings.Builder
	for _, sub := range listed(cmd) {
		fmt.Fprintf(&commands, ".TP\n\\fB%s\\fR(1)\n%s\n", text(title(sub)), text(sub.Short))
	}
	section("COMMANDS", commands.String())
	section("OPTIONS", options(cmd.LocalFlags())+options(cmd.InheritedFlags()))
	section("EXAMPLES", ".nf\n"+text(cmd.Example)+"\n.fi")
	section("EXIT STATUS", "0 on success, 1 on failure, 2 on misuse.")
	if cmd.HasParent() {
		section("SEE ALSO", `\fB3pm\fR(1)`)
	}
	return out.String()
}

func options(flags *pflag.FlagSet) string {
	var out strings.Builder
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		value, usage := pflag.UnquoteUsage(flag)
		fmt.Fprintf(&out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", text(names), text(value), text(usage))
	})
	return out.String()
}

// text keeps roff from obeying, or prettifying, what a reader may copy.
func text(plain string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, ".", `\&.`, "⚠", `\[u26A0]`).Replace(plain)
}
