// Package cli owns the commands of 3pm: their flags, their help, and what each
// asks of the agent. Results go to standard output and all else to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/agent/home"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy/spec"
)

// The exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitMisuse  = 2
)

// errReported is a failure that the user has already been told of.
var errReported = errors.New("reported")

// A usageError is a fault in the command line itself.
type usageError struct{ error }

func misusef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A program is one run of the CLI.
type program struct {
	line           []string // the arguments
	silent         bool
	stdout, stderr io.Writer
	screen         render.Screen // of stdout
	home           home.Dir
	agent          *client.Client
}

// Run carries out a command line and returns the exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	p := &program{line: args, stdout: stdout, stderr: stderr, screen: render.ScreenOf(stdout)}
	root := p.root()
	root.SetArgs(append([]string{}, respell(root, args)...)) // cobra takes nil for os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	switch _, misuse := errors.AsType[usageError](err); {
	case err == nil:
		return exitOK
	case misuse:
		p.sayf("3pm: %v", err)
		p.sayf("See '%s --help'.", cmd.CommandPath())
		return exitMisuse
	case errors.Is(err, client.ErrNoAgent) && p.agent.HasSavedApps():
		p.sayf("3pm: %v; start it and the saved apps with: 3pm resurrect", err)
	case errors.Is(err, client.ErrNoAgent) && systemAgentIsOthers():
		p.sayf("3pm: %v; %s", err, reachSystemAgent)
	case errors.Is(err, client.ErrNoAgent):
		p.sayf("3pm: %v; it starts with the first app: 3pm start SCRIPT", err)
	case !errors.Is(err, errReported):
		p.sayf("3pm: %v", err)
	}
	return exitFailure
}

func (p *program) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "3pm COMMAND",
		Short: "Run apps and guard their whole process trees",
		Long: `3pm runs apps, restarts them when they exit, and holds each app's whole process
tree to its memory and CPU limits.

A TARGET is an app's name, a row's id, a namespace, a /regex/ over names, "all",
a script or an ecosystem file. THREEPM_HOME holds the agent's state and logs.`,
		Example: `  3pm start api.js --max-memory-restart 300M
  3pm start ecosystem.toml --env production
  3pm ls --tree
  3pm logs api`,
		Args:              cobra.ArbitraryArgs,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	// Rewording cobra's own version flag would link in a template engine.
	version := root.Flags().BoolP("version", "v", false, "print the version")
	root.Flags().BoolVarP(version, "Version", "V", false, "")
	hide(root.Flags(), "Version")
	root.Flags().SetInterspersed(false) // the flags of an unknown command are not the root's, not even --help
	root.PersistentFlags().BoolVarP(&p.silent, "silent", "s", false, "report only warnings and failures of a command that acts")
	root.PersistentFlags().BoolFunc("no-color", "", func(string) error {
		p.screen.Colour = false
		return nil
	})
	hide(root.PersistentFlags(), "no-color")
	root.RunE = func(_ *cobra.Command, args []string) error {
		if *version {
			return p.print([]byte(api.Version + "\n"))
		}
		return unknownCommand(root, args)
	}
	root.SetUsageFunc(p.usage)
	root.SetHelpCommand(helpCommand(root))
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		p.startCommand(), p.restartCommand(), p.reloadCommand(), p.scaleCommand(), p.stopCommand(), p.deleteCommand(), p.resetCommand(),
		p.listCommand(), p.showCommand(), p.logsCommand(), p.envCommand(), p.validateCommand(),
		p.monitCommand(),
		p.flushCommand(), p.reloadLogsCommand(), p.updateCommand(),
		p.sendSignalCommand(), p.pidCommand(), p.idCommand(), p.jlistCommand(), p.prettylistCommand(),
		p.saveCommand(), p.resurrectCommand(), p.pingCommand(), p.killCommand(),
		p.initCommand(), p.importCommand(), p.exportCommand(), p.schemaCommand(),
		p.runtimeCommand(), p.readyCommand(),
		p.whyCommand(), p.eventsCommand(), p.limitCommand(), p.applyCommand(), p.metricsCommand(), p.completionCommand(),
		p.startupCommand(), p.unstartupCommand(), p.doctorCommand(),
	)
	for _, cmd := range root.Commands() {
		if cmd.ValidArgs == nil {
			cmd.ValidArgsFunction = completeArgument
		}
		if len(p.line) > 0 && strings.HasPrefix(p.line[0], cobra.ShellCompRequestCmd) {
			completeChoices(cmd)
		}
	}
	return root
}

// mayConcern reports whether the command line could be about cmd. It spares a
// quick command the declaring of others' many flags.
func (p *program) mayConcern(cmd *cobra.Command) bool {
	return len(p.line) == 0 || slices.ContainsFunc(p.line, func(arg string) bool { return arg == cmd.Name() || cmd.HasAlias(arg) })
}

// withAgent makes a command's body of a function that needs the home's client.
func (p *program) withAgent(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if p.home, err = home.Find(); err != nil {
			return err
		}
		p.agent = client.New(p.home)
		p.agent.OnOtherVersion = p.versionNotice()
		return run(cmd.Context(), args)
	}
}

// sayf writes one line on standard error.
func (p *program) sayf(format string, args ...any) {
	fmt.Fprintln(p.stderr, render.Escape(fmt.Sprintf(format, args...)))
}

func (p *program) notify(notice string) {
	if p.silent {
		return
	}
	for line := range strings.Lines(notice) {
		p.sayf("%s", strings.TrimSuffix(line, "\n"))
	}
}

func (p *program) print(result []byte) error {
	_, err := p.stdout.Write(result)
	return err
}

func callerShell() spec.Env { return spec.ParseEnviron(os.Environ()) }
