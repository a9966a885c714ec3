package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"threepm/agent/api"
	"threepm/agent/client"
	"threepm/cmd/3pm/internal/ecosystem"
)

// only is the names given to --only; none means every app of a file.
type only []string

func (o *only) declare(flags *pflag.FlagSet) {
	flags.Var(o, "only", "act on these apps of an ecosystem file alone, such as api,worker")
}

func (o *only) String() string { return strings.Join(*o, ",") }
func (o *only) Type() string   { return "names" }

func (o *only) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		// An empty shell variable must not turn "only this" into "all".
		if name = strings.TrimSpace(name); name == "" {
			return errors.New("a name is empty")
		}
		*o = append(*o, name)
	}
	return nil
}

func (o only) has(name string) bool { return len(o) == 0 || slices.Contains(o, name) }

func (o only) filter(apps []api.App) []api.App {
	return slices.DeleteFunc(apps, func(app api.App) bool { return !o.has(app.Spec.Name) })
}

// check refuses a name that none of the files has.
func (o only) check(files []*ecosystem.File) error {
	if len(o) > 0 && len(files) == 0 {
		return misusef("--only chooses among the apps of an ecosystem file, and none is given")
	}
	for _, name := range o {
		if !slices.ContainsFunc(files, func(file *ecosystem.File) bool { return file.Has(name) }) {
			return files[0].NoSuchApp(name)
		}
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// A selection is a command's targets before the files among them are expanded.
type selection struct {
	files []*ecosystem.File
	words []string // the arguments that are not ecosystem files
	only  only
}

// parseTargets loads the ecosystem files among args. A word that is named like
// one, and is no file, may be an app that listed knows.
func (p *program) parseTargets(ctx context.Context, args []string, only only, listed func(context.Context, string) (bool, error)) (selection, error) {
	s := selection{only: only}
	if slices.Contains(args, "") {
		return s, misusef("a target is empty")
	}
	for _, arg := range args {
		isWord := !ecosystem.HasExtension(arg)
		if !isWord && arg != ecosystem.Stdin && !isFile(arg) {
			known, err := listed(ctx, arg)
			if err != nil {
				return s, err
			}
			isWord = known || strings.ContainsAny(arg, " \t\n") // a command line can end in a file's name
		}
		if isWord {
			s.words = append(s.words, arg)
			continue
		}
		file, err := ecosystem.Load(arg, "", callerShell())
		if err != nil {
			return s, err
		}
		s.files = append(s.files, file)
	}
	return s, only.check(s.files)
}

// expand returns targets for the agent. A file stands for those of its apps
// that are listed, as it may have been started with --only.
func (p *program) expand(ctx context.Context, s selection) ([]string, error) {
	words, err := p.nameScripts(ctx, s.words)
	if err != nil || len(s.files) == 0 {
		return words, err
	}
	rows, err := p.agent.Summaries(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, row := range rows {
		if s.only.has(row.Name) && slices.ContainsFunc(s.files, func(file *ecosystem.File) bool { return file.Has(row.Name) }) {
			names = append(names, row.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: no such app is in the list; see it with: 3pm ls", s.files[0])
	}
	slices.Sort(names)
	return slices.Concat(words, slices.Compact(names)), nil
}

// nameScripts replaces each script among words with the apps that run it,
// unless the word is a target as it stands.
func (p *program) nameScripts(ctx context.Context, words []string) ([]string, error) {
	var targets []string
	for _, word := range words {
		var names []string
		if isFile(word) {
			var err error
			if names, err = p.appsRunning(ctx, word); err != nil {
				return nil, err
			}
		}
		if len(names) == 0 {
			names = []string{word}
		}
		targets = append(targets, names...)
	}
	return targets, nil
}

func (p *program) appsRunning(ctx context.Context, script string) ([]string, error) {
	if known, err := p.isKnown(ctx, script); known || err != nil {
		return nil, err
	}
	path, err := filepath.Abs(script)
	if err != nil {
		return nil, err
	}
	apps, err := p.agent.Apps(ctx)
	var names []string
	for _, app := range apps {
		if app.Spec.Script == path {
			names = append(names, app.Spec.Name)
		}
	}
	return names, err
}

// isKnown reports whether a word is a target for the agent that runs, if one does.
func (p *program) isKnown(ctx context.Context, word string) (bool, error) {
	rows, err := p.agent.Summaries(ctx, word)
	if isKind(err, api.KindNotFound) || errors.Is(err, client.ErrNoAgent) {
		return false, nil
	}
	return len(rows) > 0, err
}

// isListed is isKnown for a command that acts. Only an agent knows the saved
// apps, so one is started if there are any.
func (p *program) isListed(ctx context.Context, word string) (bool, error) {
	if word == "all" {
		return true, p.ensureAgent(ctx)
	}
	if _, err := p.agent.Ping(ctx); errors.Is(err, client.ErrNoAgent) && p.agent.HasSavedApps() {
		if err := p.ensureAgent(ctx); err != nil {
			return false, err
		}
	}
	return p.isKnown(ctx, word)
}

func isKind(err error, kind api.ErrorKind) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && failure.Kind == kind
}
