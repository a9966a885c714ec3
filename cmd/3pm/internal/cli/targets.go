package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"threepm/agent/api"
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

// loadFiles loads the ecosystem files among args, and returns the other words.
func loadFiles(args []string, only only) (files []*ecosystem.File, words []string, err error) {
	for _, arg := range args {
		// A command line can end in a file's name too.
		if !ecosystem.HasExtension(arg) || strings.ContainsAny(arg, " \t\n") && !isFile(arg) {
			words = append(words, arg)
			continue
		}
		file, err := ecosystem.Load(arg, "", callerShell())
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	return files, words, only.check(files)
}

// A selection is a command's targets before the files among them are expanded.
type selection struct {
	files []*ecosystem.File
	words []string
	only  only
}

func parseTargets(args []string, only only) (selection, error) {
	if slices.Contains(args, "") {
		return selection{}, misusef("a target is empty")
	}
	files, words, err := loadFiles(args, only)
	return selection{files, words, only}, err
}

// expand returns targets for the agent. A file stands for those of its apps
// that are listed, as it may have been started with --only.
func (p *program) expand(ctx context.Context, s selection) ([]string, error) {
	if len(s.files) == 0 {
		return s.words, nil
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
	return slices.Concat(s.words, slices.Compact(names)), nil
}

func isKind(err error, kind api.ErrorKind) bool {
	failure, ok := errors.AsType[*api.Error](err)
	return ok && failure.Kind == kind
}
