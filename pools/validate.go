package pools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on names and weights, which keep output readable and arithmetic exact.
const (
	MaxNameLength = 128
	MaxDepth      = 16
	MaxWeight     = 1e12
	MinWeight     = 1e-12 // other than 0
)

// Problem is something wrong or doubtful in the declaration of a pool.
type Problem struct {
	Pool string
	Key  string // the setting at fault, as a configuration spells it: "min.vcores"; may be empty
	Text string
}

func (p *Problem) Error() string {
	return fmt.Sprintf("pool %q: %s", p.Pool, strings.TrimSpace(p.Key+" "+p.Text))
}

// CheckName reports what keeps name from being one part of a pool's path.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("a pool's name cannot be empty")
	case len(name) > MaxNameLength:
		return fmt.Errorf("a pool's name has at most %d bytes; shorten it", MaxNameLength)
	case strings.Contains(name, "."):
		return errors.New("a pool's name cannot hold a dot, which parts a parent from its child; nest the pools instead")
	case name != strings.TrimSpace(name):
		return errors.New("a pool's name cannot begin or end with a blank")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("a pool's name can hold only printable characters")
	}
	return nil
}

func (p *Pool) validate() *Problem {
	problem := func(key, format string, args ...any) *Problem {
		return &Problem{p.Name, key, fmt.Sprintf(format, args...)}
	}
	if err := CheckName(p.Spec.Name); err != nil && p.Parent != nil {
		return problem("", "%v", err)
	}
	// The comparisons are written so that NaN fails them.
	weighable := p.Weight == 0 || p.Weight >= MinWeight && p.Weight <= MaxWeight
	fraction := p.Threshold >= 0 && p.Threshold <= 1
	switch {
	case strings.Count(p.Name, ".") > MaxDepth:
		return problem("", "is nested more than %d deep; flatten the tree", MaxDepth)
	case !weighable:
		return problem("weight", "is %v; it must be 0, or from %g to %g", p.Weight, MinWeight, MaxWeight)
	case !fraction:
		return problem("preemption.threshold", "is %v; it is a fraction of the fair share, from 0 to 1", p.Threshold)
	case p.Timeout < 0:
		return problem("preemption.timeout", "cannot be negative")
	case p.MinTimeout < 0:
		return problem("preemption.min_timeout", "cannot be negative")
	case or(p.Spec.Jobs.Running, 0) < 0:
		return problem("max_running_jobs", "cannot be negative")
	case or(p.Spec.Jobs.Waiting, 0) < 0:
		return problem("max_waiting_jobs", "cannot be negative")
	case !slices.Contains([]Policy{"", Fair, FIFO}, p.Spec.Policy):
		return problem("policy", "is %q; it must be fair or fifo", p.Spec.Policy)
	case p.Spec.Policy == FIFO && !p.IsLeaf():
		return problem("policy", "is fifo, which orders jobs, but this pool holds pools; set it on those")
	case !slices.Contains([]CPUMode{"", Hard, Burst}, p.CPU):
		return problem("cpu", "is %q; it must be hard or burst", p.CPU)
	case !slices.Contains([]Mode{Auto, Suspend, Requeue, Fail}, p.Mode):
		return problem("preemption.mode", "is %q; it must be auto, suspend, requeue or fail", p.Mode)
	}
	for r := range Kinds {
		least, most := p.Spec.Min[r], p.Spec.Max[r]
		switch {
		case !least.valid():
			return problem("min."+r.String(), "cannot be negative")
		case !most.valid():
			return problem("max."+r.String(), "cannot be negative")
		case !p.Spec.ChildMax[r].valid():
			return problem("child_max."+r.String(), "cannot be negative")
		case least.Kind == most.Kind && (least.Amount > most.Amount || least.Percent > most.Percent):
			return problem("min."+r.String(), "is %s, above its max of %s; lower the min or raise the max",
				least.format(r), most.format(r))
		}
	}
	return nil
}

func (l Limit) valid() bool { return l.Amount >= 0 && l.Percent >= 0 }

func (l Limit) format(r Resource) string {
	if l.Kind == Relative {
		return fmt.Sprintf("%v%%", l.Percent)
	}
	return r.Format(l.Amount)
}

// Warnings lists what is allowed but probably not meant, on a cluster of that size.
func (t *Tree) Warnings(cluster Resources) []Problem {
	var all []Problem
	steady := t.SteadyShares(cluster)
	for p := range t.All() {
		for r := range Kinds {
			if cluster.Of(r) > 0 {
				all = append(all, p.warnings(r, cluster, steady[p].Of(r))...)
			}
		}
		if len(p.Children) > 0 && !slices.ContainsFunc(p.Children, func(c *Pool) bool { return c.Weight > 0 }) {
			all = append(all, Problem{p.Name, "", "has only pools of weight 0, so they share equally; give them weights"})
		}
	}
	return all
}

func (p *Pool) warnings(r Resource, cluster Resources, share int64) (all []Problem) {
	warn := func(key, format string, args ...any) {
		all = append(all, Problem{p.Name, key, fmt.Sprintf(format, args...)})
	}
	key, most := "max."+r.String(), p.Max(cluster).Of(r)
	switch limit := p.Spec.Max[r]; {
	case limit.Kind == Unset:
	case most == 0 && r != GPUs:
		warn(key, "is 0, so every job is refused")
	case limit.Amount > cluster.Of(r) || limit.Percent > 100:
		warn(key, "is %s, more than the cluster's %s, so it has no effect", limit.format(r), r.Format(cluster.Of(r)))
	case p.Parent != nil && most > p.Parent.Max(cluster).Of(r):
		warn(key, "is %s, more than its parent's, which binds first", limit.format(r))
	}
	if least := p.Spec.Min.on(cluster, 0).Of(r); least > most {
		warn("min."+r.String(), "comes to %s on this cluster, and is cut to its max of %s", r.Format(least), r.Format(most))
	}
	var mins int64
	for _, child := range p.Children {
		mins = min(mins+child.Min(cluster).Of(r), Unlimited)
	}
	if mins > share {
		warn("", "has a steady share of %s, but the mins of its pools add up to %s; they shrink in proportion when all are busy",
			r.Format(share), r.Format(mins))
	}
	return all
}
