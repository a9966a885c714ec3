// Package enclosure owns what an enforced incarnation runs inside: a leaf under
// /sys/fs/cgroup/3pm for a root agent, and for any other a transient scope from
// its user's systemd.
package enclosure

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"threepm/policy/spec"
	"threepm/procfs"
	"threepm/units/cgroup"
	"threepm/units/systemd"
)

var (
	errGPUsAllowed = errors.New("deny_gpu is off")
	errNeedsRoot   = errors.New("only an agent that runs as root can block devices")
)

// A Request names an incarnation and its limits.
type Request struct {
	Marker   procfs.Marker
	Instance int
	Spec     *spec.Spec
}

func (r Request) name() cgroup.Name {
	return cgroup.Name{App: r.Spec.Name, ID: r.Marker.ID, Instance: r.Instance, Lineage: r.Marker.Lineage, Gen: r.Marker.Gen}
}

func limitsOf(s *spec.Spec) cgroup.Limits {
	return cgroup.Limits{
		CPUPercent:  float64(s.MaxCPUPercent),
		MemoryBytes: int64(s.MaxMemoryRestart),
		OOMGroup:    s.LimitScope == spec.ScopeTree,
	}
}

// A Site makes enclosures. It is safe for concurrent use.
type Site struct {
	log     *slog.Logger
	leaves  cgroup.Hierarchy
	manager *systemd.Manager // nil for root, which makes leaves
}

// NewSite returns this user's site. It touches no cgroup and connects to nothing.
func NewSite(log *slog.Logger) *Site {
	s := &Site{log: log, leaves: cgroup.Host()}
	if os.Geteuid() != 0 {
		s.manager = systemd.User()
	}
	return s
}

// Prepare readies an enclosure. If it fails, nothing is left to discard.
func (s *Site) Prepare(r Request) (*Enclosure, error) {
	if !cgroup.Supported {
		return nil, cgroup.ErrOnlyLinux
	}
	if _, err := s.leaves.Resolve(); err != nil {
		return nil, err
	}
	e := s.enclosure(r)
	if s.manager != nil {
		if err := s.manager.PrepareScope(context.Background(), e.scope()); err != nil {
			return nil, err
		}
		return e, nil
	}
	if _, err := s.leaves.Prepare(e.name, limitsOf(r.Spec)); err != nil {
		return nil, err
	}
	e.readBack()
	if r.Spec.DenyGPU {
		if e.gpuWall = e.group.BlockGPUs(); e.gpuWall != nil {
			s.log.Warn("GPUs are hidden but not blocked", "app", r.Spec.Name, "error", e.gpuWall)
		}
	}
	return e, nil
}

// Adopt returns the enclosure that an earlier agent made at path. If path is
// "", it is where the request's name puts it.
func (s *Site) Adopt(r Request, path string) *Enclosure {
	e := s.enclosure(r)
	if path != "" {
		e.group = cgroup.At(path)
	}
	e.readBack()
	if r.Spec.DenyGPU && s.manager == nil {
		e.gpuWall = e.group.GPUsBlocked()
	}
	return e
}

func (s *Site) enclosure(r Request) *Enclosure {
	e := &Enclosure{site: s, name: r.name(), spec: r.Spec, gpuWall: errGPUsAllowed}
	if s.manager == nil {
		e.group = s.leaves.Leaf(e.name)
		return e
	}
	e.group = e.scope().Group()
	if r.Spec.DenyGPU {
		e.gpuWall = errNeedsRoot
	}
	return e
}

// Sweep removes the empty enclosures of these lineages, except those at the
// paths in use. It kills nothing. The lineages must be this home's, and dead:
// in a live one, an empty leaf may be about to be joined.
func (s *Site) Sweep(lineages []string, inUse []string) {
	s.sweep(func(name cgroup.Name, outermost cgroup.Group) bool {
		return slices.Contains(lineages, name.Lineage) && !slices.ContainsFunc(inUse, func(path string) bool {
			return s.outermost(cgroup.At(path)).Path() == outermost.Path()
		})
	})
}

func (s *Site) sweep(dead func(name cgroup.Name, outermost cgroup.Group) bool) {
	if s.manager == nil {
		s.leaves.Sweep(dead)
		return
	}
	for _, scope := range systemd.ScopeSlices() {
		if slice := s.outermost(scope.Group()); dead(scope.Name, slice) && !slice.Populated() {
			s.report(s.removeScope(scope))
		}
	}
}

// outermost returns the cgroup that outlives the members: the leaf itself, or
// the slice around a scope.
func (s *Site) outermost(group cgroup.Group) cgroup.Group {
	if s.manager != nil {
		return group.Parent()
	}
	return group
}

func (s *Site) removeScope(scope systemd.Scope) error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	return s.manager.RemoveScope(ctx, scope)
}

func (s *Site) report(err error) {
	if err != nil {
		s.log.Warn("a cgroup is left to a later cleanup", "error", err)
	}
}
