package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/allot/allot/internal/units"
	"github.com/allot/allot/internal/yamlfile"
	"github.com/allot/allot/pools"
)

var (
	poolKeys = []string{
		"weight", "min", "max", "child_max", "max_running_jobs", "max_waiting_jobs", "policy", "cpu",
		"preemptible", "preemption", "submit", "administer", "admission", "parent", "pools",
	}
	poolPreemptionKeys = []string{"threshold", "timeout", "min_timeout", "mode"}
	admissionKeys      = []string{"max_running", "max_queued", "queue_timeout", "query_timeout", "query_memory"}
	limitKeys          = []string{"vcores", "memory", "gpus"}
	listKeys           = []string{"users", "groups"}
)

// readTree reads the root and pools sections of top. It returns nil if they are at fault.
func (c *Config) readTree(top *yamlfile.Node) *pools.Tree {
	n, declared := top.Get("root"), top.Get("pools")
	n.Get("pools").Failf("belongs at the top level, beside root")
	for _, key := range []string{"weight", "min", "parent"} {
		n.Get(key).Failf("means nothing on the root, which has the whole cluster; remove it")
	}
	if entries := declared.Entries(); len(entries) == 1 {
		declared.Get(pools.RootName).Failf("all pools are beneath the root already; move its pools up a level, and its settings to a top-level root")
	}
	root := c.readPool(n, pools.RootName)
	if root.Pools = c.readPools(declared, pools.RootName); declared == nil {
		root.Pools = defaultPools()
	}
	tree, err := pools.NewTree(root)
	if problem, ok := errors.AsType[*pools.Problem](err); ok {
		locate(top, *problem).Reject(err)
	}
	return tree
}

// locate returns the setting that a problem is about, or the nearest thing to it that top has.
func locate(top *yamlfile.Node, problem pools.Problem) *yamlfile.Node {
	return top.Closest(append(poolPath(problem.Pool), strings.Split(problem.Key, ".")...)...)
}

// poolPath returns the keys that lead from the top of a file to the pool of that full name.
func poolPath(name string) []string {
	if name == pools.RootName {
		return []string{"root"}
	}
	var keys []string
	for _, part := range strings.Split(name, ".")[1:] {
		keys = append(keys, "pools", part)
	}
	return keys
}

func (c *Config) readPools(n *yamlfile.Node, parent string) []pools.Spec {
	var specs []pools.Spec
	for _, entry := range n.Entries() {
		if err := pools.CheckName(entry.Key()); err != nil {
			entry.Failf("%v", err)
		}
		var spec pools.Spec
		if !entry.IsNull() {
			spec = c.readPool(entry, parent+"."+entry.Key())
		}
		spec.Name = entry.Key()
		specs = append(specs, spec)
	}
	return specs
}

func (c *Config) readPool(n *yamlfile.Node, name string) pools.Spec {
	n.Only(poolKeys...)
	preemption := n.Get("preemption").Only(poolPreemptionKeys...)
	spec := pools.Spec{
		Protected:  n.Get("preemptible") != nil && !n.Get("preemptible").Bool(),
		Policy:     yamlfile.OneOf(n.Get("policy"), pools.Fair, pools.FIFO),
		CPU:        yamlfile.OneOf(n.Get("cpu"), pools.Hard, pools.Burst),
		Mode:       yamlfile.OneOf(preemption.Get("mode"), pools.Auto, pools.Suspend, pools.Requeue, pools.Fail),
		Threshold:  optional(preemption.Get("threshold"), readFraction),
		Timeout:    optional(preemption.Get("timeout"), readTimeout),
		MinTimeout: optional(preemption.Get("min_timeout"), readTimeout),
		Submit:     readList(n.Get("submit")),
		Administer: readList(n.Get("administer")),
		IsParent:   n.Get("parent").Bool(),
		Pools:      c.readPools(n.Get("pools"), name),
	}
	if !spec.IsParent && len(spec.Pools) > 0 {
		n.Get("parent").Failf("is false, but the pool holds pools; remove one or the other")
	}
	readShare(n, &spec)
	if admission := n.Get("admission"); admission != nil {
		c.admission[name] = readAdmission(admission)
	}
	return spec
}

// shareKeys are the weights and limits of a pool: all that a schedule may change.
var shareKeys = []string{"weight", "min", "max", "child_max", "max_running_jobs", "max_waiting_jobs"}

// readShare changes those of spec's weights and limits that n gives.
func readShare(n *yamlfile.Node, spec *pools.Spec) {
	if weight := n.Get("weight"); weight != nil {
		spec.Weight = new(weight.Float())
	}
	readLimits(n.Get("min"), &spec.Min)
	readLimits(n.Get("max"), &spec.Max)
	readLimits(n.Get("child_max"), &spec.ChildMax)
	readJobLimits(n, &spec.Jobs)
}

func readLimits(n *yamlfile.Node, limits *pools.Limits) {
	if n == nil {
		return
	}
	if n.IsMap() {
		n.Only(limitKeys...)
	} else if n.IsList() || n.IsNull() || !units.IsPercent(n.Text()) && !n.Is(unlimited) {
		n.Failf("must be a percentage, or amounts as in {vcores: 8, memory: 32GiB}")
	}
	for r := range pools.Kinds {
		value := n // one value stands for every resource
		if n.IsMap() {
			value = n.Get(r.String())
		}
		switch {
		case value == nil:
		case value.Is(unlimited) && n.Key() == "min":
			value.Failf("a min cannot be unlimited; write 100%% for the whole cluster")
		default:
			limits[r] = readLimit(value, r)
		}
	}
}

func readLimit(n *yamlfile.Node, r pools.Resource) pools.Limit {
	switch {
	case n.Is(unlimited):
		return pools.Limit{}
	case units.IsPercent(n.Text()):
		return pools.Percent(readPercent(n))
	case r == pools.VCores:
		return pools.Amount(n.VCores())
	case r == pools.Memory:
		return pools.Amount(n.Size())
	}
	return pools.Amount(int64(n.Count()) * pools.GPU)
}

func readAdmission(n *yamlfile.Node) Admission {
	n.Only(admissionKeys...)
	return Admission{
		MaxRunning:   optional(n.Get("max_running"), (*yamlfile.Node).Count),
		MaxQueued:    optional(n.Get("max_queued"), (*yamlfile.Node).Count),
		QueueTimeout: optional(n.Get("queue_timeout"), readTimeout),
		QueryTimeout: optional(n.Get("query_timeout"), readTimeout),
		QueryMemory:  optional(n.Get("query_memory"), readQueryMemory),
	}
}

func readQueryMemory(n *yamlfile.Node) int64 {
	size := n.Size()
	if size == 0 {
		n.Failf("is 0, so every query would fail; give a size such as 512MiB, or leave it out")
	}
	return size
}

// mapPools returns a copy of the pool of that full name, with change applied to it and all beneath it.
func mapPools(spec pools.Spec, name string, change func(name string, spec *pools.Spec)) pools.Spec {
	change(name, &spec)
	spec.Pools = slices.Clone(spec.Pools)
	for i, child := range spec.Pools {
		spec.Pools[i] = mapPools(child, name+"."+child.Name, change)
	}
	return spec
}
