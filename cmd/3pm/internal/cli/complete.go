package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/packaging/completions"
)

// completionPatience keeps a busy agent from freezing a shell.
const completionPatience = 2 * time.Second

func (p *program) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Long:  "Print the script that completes commands, flags and the names of listed apps.\nThe .deb and the .rpm install all three.",
		Example: `  source <(3pm completion bash)
  3pm completion zsh > "${fpath[1]}/_3pm"
  3pm completion fish > ~/.config/fish/completions/3pm.fish`,
		ValidArgs: []string{"bash", "fish", "zsh"},
		RunE: func(_ *cobra.Command, args []string) error {
			script, ok := completions.Script(strings.Join(args, " "))
			if !ok {
				return misusef("completion takes one shell: bash, zsh or fish")
			}
			return p.print(script)
		},
	}
}

// completeArgument offers what a command's usage line has in the next place.
func completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	place := placeholder(cmd.Use, len(args))
	var words []string
	if strings.Contains(place, "TARGET") || strings.Contains(place, "NAME") {
		words = startingWith(typed, listedTargets(cmd.Context(), strings.Contains(place, "TARGET")))
	}
	// A target may be a file too, but names come first.
	if strings.Contains(place, "FILE") || strings.Contains(place, "TARGET") && len(words) == 0 && typed != "" {
		return words, cobra.ShellCompDirectiveDefault
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// completeChoices has each flag that takes one of a few words offer them.
func completeChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if value, ok := flag.Value.(*settingFlag); ok && value.setting.Choices() != nil {
			// It fails only for a flag that is missing or has a function already.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return startingWith(typed, value.setting.Choices()), cobra.ShellCompDirectiveNoFileComp
			})
		}
	})
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
}

// placeholder returns the word of a usage line that stands for the nth argument.
func placeholder(use string, n int) string {
	for i, word := range strings.Fields(use)[1:] {
		if i == n || strings.Contains(word, "...") {
			return word
		}
	}
	return ""
}

// listedTargets returns the names of apps and, if asked, of their groups. It
// starts no agent, and has nowhere to report an error.
func listedTargets(ctx context.Context, groups bool) (words []string) {
	dir, err := home.Find()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	rows, _ := client.New(dir).Summaries(ctx)
	for _, row := range rows {
		if words = append(words, row.Name); groups {
			words = append(words, row.Namespace, "all")
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// Commands returns the tree of commands with all their flags, for describing them.
func Commands() *cobra.Command { return new(program).root() }
