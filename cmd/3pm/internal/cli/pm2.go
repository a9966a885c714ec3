package cli

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/jlist"
	"threepm/cmd/3pm/internal/render"
	"threepm/policy/spec"
)

// addPM2Flags declares pm2's other names for the flags of a launch, and those
// of its flags that have nothing to do here.
func addPM2Flags(flags *pflag.FlagSet, patch spec.Patch) {
	for alias, name := range map[string]string{"node-args": "interpreter-args", "cron": "cron-restart", "user": "uid"} {
		flag := flags.Lookup(name)
		flag.Usage += "; also --" + alias
		flags.VarPF(flag.Value, alias, "", "").Hidden = true
	}
	flags.BoolFuncP("execute-command", "x", "", func(string) error {
		patch["exec_mode"] = string(spec.ModeFork)
		return nil
	})
	flags.BoolP("write", "w", false, "")
	flags.String("parallel", "", "")
	hide(flags, "execute-command", "write", "parallel")
	ignore(flags, "source-map-support", "disable-source-map-support", "no-vizion", "no-pmx", "no-automation",
		"trace", "disable-trace", "v8", "event-loop-inspector", "deep-monitoring")
}

// ignore accepts switches that scripts written for pm2 may pass.
func ignore(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Bool(name, false, "")
	}
	hide(flags, names...)
}

func hide(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}

// insteadOf returns what to use in place of a verb of pm2's, or "" if it is none.
func insteadOf(verb string) string {
	switch verb {
	case "deploy", "pull", "forward", "backward":
		return "copy the code with git, rsync or your CI, then run: 3pm startOrReload FILE"
	case "serve", "expose":
		return `start a file server as an app: 3pm start "python3 -m http.server 8080" --name files`
	case "logrotate":
		return "logs rotate by themselves; see --log-max-size and --log-keep in: 3pm help start"
	case "install", "uninstall", "module:install", "module:uninstall", "module:update", "module:generate",
		"package", "publish", "module:publish", "set", "multiset", "get", "conf", "config", "unset", "autoinstall":
		return "there are no modules: logs rotate by themselves (--log-max-size, --log-keep), and any other tool can run as an app"
	case "link", "unlink", "monitor", "unmonitor", "open", "plus", "register", "login", "logout":
		return "there is no hosted service; have your own monitoring read: 3pm metrics"
	case "send", "attach", "trigger":
		return "reach an app with 3pm sendSignal, and follow its output with 3pm logs"
	case "inspect", "profile:mem", "profile:cpu", "install-otel", "uninstall-otel":
		return "pass Node's own options, as in: 3pm restart NAME --node-args=--inspect"
	case "cleardump":
		return "the saved list follows every change, so remove apps with 3pm delete, then run: 3pm save --force"
	case "report", "slist", "sysinfos":
		return "use: 3pm doctor"
	case "deepUpdate":
		return "install the new version, then run: 3pm update"
	case "create", "examples":
		return "see: 3pm help start"
	}
	return ""
}

// insteadOfFlag is [insteadOf] for a flag that pm2 gives a verb.
func insteadOfFlag(verb, flag string) string {
	switch verb + " --" + flag {
	case "logs --format":
		return "for lines with their time, app, id and stream, use: 3pm logs --json"
	case "limit --cgroup-enforce":
		return "a running app cannot move into a leaf; use: 3pm restart NAME --cgroup-enforce"
	case "start --ext", "restart --ext":
		return "name the paths to watch with --watch, and those to leave out with --ignore-watch"
	case "logs --highlight":
		return "use: 3pm logs | grep --color -e TEXT -e '^'"
	}
	return ""
}

func (p *program) pidCommand() *cobra.Command {
	return p.probe(&cobra.Command{
		Use:     "pid [TARGET]",
		Short:   "Print the pid of each instance, or 0 if it does not run",
		Example: "  3pm pid api",
	}, func(rows []api.Summary) string {
		var out strings.Builder
		for _, row := range rows {
			out.WriteString(strconv.Itoa(jlist.PID(row)) + "\n")
		}
		return out.String()
	})
}

func (p *program) idCommand() *cobra.Command {
	return p.probe(&cobra.Command{
		Use:     "id [TARGET]",
		Short:   "Print an app's ids, as in [ 0, 1 ]",
		Example: "  3pm id api",
	}, func(rows []api.Summary) string {
		if len(rows) == 0 {
			return "[]\n"
		}
		ids := make([]string, len(rows))
		for i, row := range rows {
			ids[i] = strconv.Itoa(row.ID)
		}
		return "[ " + strings.Join(ids, ", ") + " ]\n"
	})
}

// probe makes a command by which scripts ask whether an app is listed, so that
// an unknown one is an answer and no failure.
func (p *program) probe(cmd *cobra.Command, answer func([]api.Summary) string) *cobra.Command {
	cmd.RunE = p.withAgent(func(ctx context.Context, args []string) error {
		if len(args) > 1 || len(args) == 1 && args[0] == "" {
			return misusef("%s takes one target, or none for every app", cmd.Name())
		}
		rows, err := p.agent.Summaries(ctx, args...)
		if err != nil && !isKind(err, api.KindNotFound) && !p.nothingToList(err, nil) {
			return err
		}
		return p.print([]byte(answer(rows)))
	})
	return cmd
}

func (p *program) jlistCommand() *cobra.Command {
	return p.listAsPM2(render.JSONLine[[]jlist.Process], &cobra.Command{
		Use:     "jlist [TARGET...]",
		Short:   "List apps as one line of JSON in pm2's shape",
		Example: "  3pm jlist | jq -r '.[].pm2_env.status'",
	})
}

func (p *program) prettylistCommand() *cobra.Command {
	return p.listAsPM2(render.JSON[[]jlist.Process], &cobra.Command{
		Use:     "prettylist [TARGET...]",
		Short:   "Print jlist's JSON indented",
		Example: "  3pm prettylist",
	})
}

func (p *program) listAsPM2(write func(io.Writer, []jlist.Process) error, cmd *cobra.Command) *cobra.Command {
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		rows, err := p.agent.Rows(ctx, targets...)
		if err != nil && !p.nothingToList(err, targets) {
			return err
		}
		return write(p.stdout, jlist.Of(ctx, rows, callerShell()))
	})
}
