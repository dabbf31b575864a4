package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/acl"
	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/placement"
	"github.com/allot/allot/pools"
)

// Marshal writes the configuration as a tidy YAML file, with the default pools and rules spelt out.
// Comments are not kept.
func (c *Config) Marshal() []byte {
	// A pool with several settings is easier to edit with each on a line.
	return c.node().YAML(func(n *yamlfile.Node) bool {
		return len(n.Entries()) > 1 && slices.ContainsFunc(n.Entries(), func(setting *yamlfile.Node) bool {
			return slices.Contains(poolKeys, setting.Key())
		})
	})
}

// MarshalJSON writes the same keys and values as [Config.Marshal].
func (c *Config) MarshalJSON() ([]byte, error) { return c.node().MarshalJSON() }

// UnmarshalJSON reads a configuration as strictly as [Parse] does.
func (c *Config) UnmarshalJSON(data []byte) error {
	parsed, err := Parse("configuration", data)
	if err == nil {
		*c = *parsed
	}
	return err
}

// node returns the configuration as a new document. The functions below give nil for what is unset.
func (c *Config) node() *yamlfile.Node {
	root, p := c.base.Pools.Root, c.base.Preemption
	rules := make([]*yamlfile.Node, len(c.base.Placement))
	for i, rule := range c.base.Placement {
		rules[i] = ruleNode(rule)
	}
	users := yamlfile.NewMap()
	for _, user := range slices.Sorted(maps.Keys(c.base.Users)) {
		users.Set(user, withJobLimits(yamlfile.NewMap(), c.base.Users[user]))
	}
	return yamlfile.NewMap().
		Set("admins", listNode(c.base.Admins)).
		Set("preemption", yamlfile.NewMap().
			Set("enabled", yamlfile.NewBool(p.Enabled)).
			Set("utilization_threshold", yamlfile.NewNumber(p.Utilization)).
			Set("grace", timeoutNode(&p.Grace))).
		Set("root", nonEmpty(c.settingsNode(root.Name, root.Spec))).
		Set("pools", c.poolsNode(root.Name, root.Spec.Pools)).
		Set("placement", yamlfile.NewList(rules...)).
		Set("each_user", nonEmpty(withJobLimits(yamlfile.NewMap(), c.base.EachUser))).
		Set("users", nonEmpty(users)).
		Set("schedule", c.schedule.source.Clone())
}

func (c *Config) poolsNode(parent string, specs []pools.Spec) *yamlfile.Node {
	all := yamlfile.NewMap()
	for _, spec := range specs {
		name := parent + "." + spec.Name
		all.Set(spec.Name, c.settingsNode(name, spec).
			Set("parent", boolNode(spec.IsParent && len(spec.Pools) == 0, false)).
			Set("pools", nonEmpty(c.poolsNode(name, spec.Pools))))
	}
	return all
}

func (c *Config) settingsNode(name string, spec pools.Spec) *yamlfile.Node {
	admission := c.admission[name]
	n := yamlfile.NewMap().
		Set("weight", numberNode(spec.Weight)).
		Set("min", limitsNode(spec.Min)).
		Set("max", limitsNode(spec.Max)).
		Set("child_max", limitsNode(spec.ChildMax))
	return withJobLimits(n, spec.Jobs).
		Set("policy", wordNode(spec.Policy)).
		Set("cpu", wordNode(spec.CPU)).
		Set("preemptible", boolNode(!spec.Protected, true)).
		Set("preemption", nonEmpty(yamlfile.NewMap().
			Set("threshold", numberNode(spec.Threshold)).
			Set("timeout", timeoutNode(spec.Timeout)).
			Set("min_timeout", timeoutNode(spec.MinTimeout)).
			Set("mode", wordNode(spec.Mode)))).
		Set("submit", listNode(spec.Submit)).
		Set("administer", listNode(spec.Administer)).
		Set("admission", nonEmpty(yamlfile.NewMap().
			Set("max_running", numberNode(admission.MaxRunning)).
			Set("max_queued", numberNode(admission.MaxQueued)).
			Set("queue_timeout", timeoutNode(admission.QueueTimeout)).
			Set("query_timeout", timeoutNode(admission.QueryTimeout)).
			Set("query_memory", sizeNode(admission.QueryMemory))))
}

func sizeNode(mib *int64) *yamlfile.Node {
	if mib == nil {
		return nil
	}
	return wordNode(units.FormatSize(*mib))
}

func ruleNode(rule placement.Rule) *yamlfile.Node {
	n := yamlfile.NewMap().
		Set("rule", wordNode(rule.Kind)).
		Set("pool", wordNode(rule.Pool)).
		Set("create", boolNode(rule.Create, createsByDefault(rule.Kind))).
		Set("fall_through", boolNode(rule.FallThrough, false))
	if rule.Parent != nil {
		n.Set("parent", ruleNode(*rule.Parent))
	}
	return n
}

func withJobLimits(n *yamlfile.Node, limits pools.JobLimits) *yamlfile.Node {
	limitNode := func(limit *int) *yamlfile.Node {
		if limit != nil && *limit == noJobLimit {
			return wordNode(unlimited)
		}
		return numberNode(limit)
	}
	return n.Set("max_running_jobs", limitNode(limits.Running)).Set("max_waiting_jobs", limitNode(limits.Waiting))
}

func limitsNode(limits pools.Limits) *yamlfile.Node {
	n := yamlfile.NewMap()
	for r := range pools.Kinds {
		switch limit := limits[r]; {
		case limit.Kind == pools.Unset:
		case limit.Kind == pools.Relative:
			n.Set(r.String(), wordNode(units.FormatPercent(limit.Percent)))
		case r == pools.VCores:
			n.Set(r.String(), yamlfile.NewNumber(float64(limit.Amount)/pools.VCore))
		case r == pools.Memory:
			n.Set(r.String(), wordNode(units.FormatSize(limit.Amount)))
		default:
			n.Set(r.String(), yamlfile.NewNumber(float64(limit.Amount)/pools.GPU))
		}
	}
	return nonEmpty(n)
}

func listNode(list acl.List) *yamlfile.Node {
	if list.Everyone {
		return wordNode(everyone)
	}
	return nonEmpty(yamlfile.NewMap().Set("users", namesNode(list.Users)).Set("groups", namesNode(list.Groups)))
}

func namesNode(names []string) *yamlfile.Node {
	if len(names) == 0 {
		return nil
	}
	items := make([]*yamlfile.Node, len(names))
	for i, name := range names {
		items[i] = yamlfile.NewText(name)
	}
	return yamlfile.NewList(items...)
}

func timeoutNode(timeout *time.Duration) *yamlfile.Node {
	switch {
	case timeout == nil:
		return nil
	case *timeout == pools.Forever:
		return wordNode(never)
	case *timeout < 5*time.Minute && *timeout%time.Second == 0: // short ones compare best in one unit
		return wordNode(fmt.Sprintf("%ds", *timeout/time.Second))
	}
	return wordNode(units.FormatDuration(*timeout))
}

func numberNode[T int | float64](number *T) *yamlfile.Node {
	if number == nil {
		return nil
	}
	return yamlfile.NewNumber(float64(*number))
}

func wordNode[T ~string](word T) *yamlfile.Node {
	if word == "" {
		return nil
	}
	return yamlfile.NewText(string(word))
}

func boolNode(value, unset bool) *yamlfile.Node {
	if value == unset {
		return nil
	}
	return yamlfile.NewBool(value)
}

func nonEmpty(mapping *yamlfile.Node) *yamlfile.Node {
	if len(mapping.Entries()) == 0 {
		return nil
	}
	return mapping
}
