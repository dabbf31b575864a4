package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
)

// Warning is something that is allowed, but probably not meant.
type Warning struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
}

// String gives "allot.yaml:12: text", or as much of that as is known.
func (w Warning) String() string {
	return (&yamlfile.Error{File: w.File, Line: w.Line, Text: w.Text}).Error()
}

func warningAt(n *yamlfile.Node, format string, args ...any) Warning {
	file, line := n.Position()
	return Warning{file, line, fmt.Sprintf(format, args...)}
}

// Notes returns what an import from YARN dropped or changed, and the traps that it found.
func (c *Config) Notes() []Warning { return slices.Clone(c.notes) }

// Warnings returns the [Config.Notes], then what is doubtful on a cluster of that size, under any set
// of the schedule. A resource of which the cluster has none is not judged.
func (c *Config) Warnings(cluster pools.Resources) []Warning {
	all := c.Notes()
	problems := c.base.Pools.Warnings(cluster)
	for _, p := range slices.Concat(problems, c.accessProblems()) {
		all = append(all, warningAt(locate(c.source, p), "%v", &p))
	}
	if i := slices.IndexFunc(c.base.Placement, placement.Rule.IsFinal); i >= 0 && i+1 < len(c.base.Placement) {
		all = append(all, warningAt(c.source.Get("placement"),
			"placement rule %d (%s) decides for everybody, so the rules after it are never tried; move it last", i+1, c.base.Placement[i].Kind))
	}
	for _, name := range slices.Sorted(maps.Keys(c.schedule.sets)) {
		set := c.source.Closest("schedule", "sets", name)
		if !slices.ContainsFunc(slices.Concat(c.schedule.switches[:]...), func(c change) bool { return c.set == name }) {
			all = append(all, warningAt(set, "set %q is never in force; add a switch to it", name))
		}
		for _, p := range c.schedule.sets[name].Pools.Warnings(cluster) {
			if !slices.Contains(problems, p) {
				all = append(all, warningAt(set, "under set %q, %v", name, &p))
			}
		}
	}
	return all
}

func (c *Config) accessProblems() (all []pools.Problem) {
	for p := range c.base.Pools.All() {
		switch {
		case p.IsLeaf() && p.Holders(acl.Submit).IsEmpty() && p.Name != pools.FullName(EnginePool):
			all = append(all, pools.Problem{Pool: p.Name, Text: "takes jobs from admins only; to let others in, give it a submit list"})
		case c.source == nil:
			// An import has said the rest in its notes.
		case p.Spec.Administer.Everyone:
			all = append(all, pools.Problem{Pool: p.Name, Key: "administer", Text: "lets anybody read and cancel any job in it; name who should"})
		case p.Parent != nil && !p.Spec.Submit.IsEmpty() && !p.Spec.Submit.Everyone && p.Parent.Holders(acl.Submit).Everyone:
			all = append(all, pools.Problem{Pool: p.Name, Key: "submit", Text: "keeps nobody out, as a pool above it lets everyone in; narrow that one"})
		}
	}
	return all
}
