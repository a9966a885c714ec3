package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"threepm/agent/api"
	"threepm/cmd/3pm/internal/jlist"
	"threepm/cmd/3pm/internal/render"
)

func (p *program) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls [TARGET...]",
		Aliases: []string{"list", "l", "ps", "status"},
		Short:   "List apps",
		Long:    "List apps. cpu and mem are the totals of each process tree, and +N counts its\nother processes.",
		Example: `  3pm ls
  3pm ls --tree
  3pm ls --sort memory:desc
  3pm ls --json | jq -r '.[].name'`,
	}
	flags := cmd.Flags()
	tree := flags.Bool("tree", false, "show each app's processes; ⚠ marks one that a stop will not reach")
	asJSON := flags.Bool("json", false, "print an array of rows")
	mini := flags.BoolP("mini-list", "m", false, "print one field on each line, with no table")
	var compare order
	flags.Func("sort", "order by this `field[:desc]`: "+sortFields, func(text string) (err error) {
		compare, err = parseOrder(text)
		return err
	})
	return p.lookAtTargets(cmd, func(ctx context.Context, targets []string) error {
		if !*tree && !*asJSON {
			rows, err := p.agent.Summaries(ctx, targets...)
			if err != nil && !p.nothingToList(err, targets) {
				return err
			}
			if err != nil && systemAgentIsOthers() {
				p.notify("3pm: you have no agent of your own; " + reachSystemAgent)
			}
			if compare != nil {
				slices.SortStableFunc(rows, compare)
			}
			if *mini {
				return p.print(render.MiniList(rows))
			}
			return p.print(p.screen.List(rows))
		}
		rows, err := p.agent.Rows(ctx, targets...)
		if err != nil && !p.nothingToList(err, targets) {
			return err
		}
		if compare != nil {
			slices.SortStableFunc(rows, func(a, b api.Row) int { return compare(a.Summary, b.Summary) })
		}
		if *asJSON {
			return render.JSON(p.stdout, append([]api.Row{}, rows...))
		}
		return p.print(p.screen.Tree(rows))
	})
}

const sortFields = "id, name, namespace, status, pid, uptime, restarts, cpu or memory"

// An order compares two rows.
type order func(a, b api.Summary) int

func parseOrder(text string) (order, error) {
	field, direction, _ := strings.Cut(strings.ToLower(text), ":")
	compare := ascending(field)
	switch {
	case compare == nil:
		return nil, errors.New("the field must be " + sortFields)
	case direction == "desc":
		return func(a, b api.Summary) int { return compare(b, a) }, nil
	case direction != "" && direction != "asc":
		return nil, errors.New("the order must be asc or desc")
	}
	return compare, nil
}

// ascending returns the order of a field, or nil if there is no such field.
func ascending(field string) order {
	switch field {
	case "id":
		return func(a, b api.Summary) int { return cmp.Compare(a.ID, b.ID) }
	case "name":
		return func(a, b api.Summary) int { return cmp.Compare(a.Name, b.Name) }
	case "namespace":
		return func(a, b api.Summary) int { return cmp.Compare(a.Namespace, b.Namespace) }
	case "status":
		return func(a, b api.Summary) int { return cmp.Compare(a.Status, b.Status) }
	case "pid":
		return func(a, b api.Summary) int { return cmp.Compare(jlist.PID(a), jlist.PID(b)) }
	case "uptime":
		return func(a, b api.Summary) int { return cmp.Compare(a.UptimeMS, b.UptimeMS) }
	case "restarts":
		return func(a, b api.Summary) int { return cmp.Compare(a.Restarts, b.Restarts) }
	case "cpu":
		return func(a, b api.Summary) int { return cmp.Compare(a.CPUPercent, b.CPUPercent) }
	case "memory", "mem":
		return func(a, b api.Summary) int { return cmp.Compare(a.MemoryBytes, b.MemoryBytes) }
	}
	return nil
}
