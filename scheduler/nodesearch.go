package scheduler

import (
	"math"
	"slices"

	"github.com/allot/allot/pools"
)

// nodeSearch finds the node with the best victims for a new task.
type nodeSearch struct {
	*State
	need   pools.Resources
	best   *node
	wasted int // tasks weighed before there was any plan
	spent  int // and since, on a large cluster
}

// eagerUpTo is how many tasks may be weighed for nothing before the search turns cautious. Where
// victims are scattered, most nodes have too few of them to be worth a plan.
const eagerUpTo = 32

// run follows the highest shares to their nodes. On a large cluster it does not do that to the end:
// after a while it looks at the rest only if they promise fewer victims, or no kill.
func (ns *nodeSearch) run() *node {
	content := ns.search.hurried || ns.forBetter.isSpent(ns.now)
	defer func() { ns.forBetter.spend(ns.now, ns.spent) }()
	ns.eachVictim(func(a *attempt, f *fork, branch *queue) (enough bool) {
		if ns.addsUp(a, f) || ns.wasted < eagerUpTo {
			ns.try(a.node)
		}
		ns.spend(1)
		return ns.spent >= tasksWeighed || content && ns.spent >= glance || ns.search.givesUp() || ns.planner.Unbeaten(branch.rank)
	})
	if ns.spent < tasksWeighed || content {
		return ns.best
	}
	for i, n := range ns.nodeList {
		warmProspects(ns.nodeList[i:])
		if ns.spent >= 2*tasksWeighed || !ns.planner.Outdone(1, false) {
			break
		}
		short := n.lacks(ns.need, n.settled())
		if kills := short.Memory > 0 || short.GPUs > 0; ns.planner.Outdone(1, kills) {
			if p := n.prospects(); ns.planner.Outdone(p.fewestFor(short), kills || !p.suspendable) {
				ns.try(n)
			}
		}
	}
	return ns.best
}

func (ns *nodeSearch) try(n *node) {
	if n.planned == ns.search.stamp || n.Draining || !ns.need.Fits(n.limit) {
		return
	}
	if n.planned = ns.search.stamp; ns.planOn(n, ns.need) {
		ns.best = n
	}
	if ns.best == nil {
		ns.wasted += len(n.attempts.items)
	}
	ns.spend(len(n.attempts.items))
}

func (ns *nodeSearch) spend(tasks int) {
	if ns.best != nil && ns.isLarge() {
		ns.spent += tasks
	}
}

// addsUp counts a possible victim on its node, and reports whether those met there could be enough.
func (ns *nodeSearch) addsUp(a *attempt, f *fork) bool {
	v, n := &ns.search, a.node
	if v.effort++; n.counted != v.stamp {
		n.counted, n.short = v.stamp, n.lacks(ns.need, n.settled())
	}
	if f.contest.Lossless && a.announced() {
		n.short = n.short.Beyond(pools.Resources{VCores: a.kept})
	} else {
		n.short = n.short.Beyond(a.occupied())
	}
	return n.short.IsZero()
}

// prospects is the best that a claim could hope for on a node, whoever makes it. It is worked out
// when needed and kept until the node changes, so that a search can pass over most nodes unread.
type prospects struct {
	largest     []pools.Resources // at k, the most of each resource that k victims free; empty if out of date
	suspendable bool              // some victim could give way without being killed
}

func (n *node) prospects() *prospects {
	p := &n.outlook
	if len(p.largest) > 0 {
		return p
	}
	var usual [pools.Kinds][32]int64 // on the stack
	amounts := [...][]int64{usual[pools.VCores][:0], usual[pools.Memory][:0], usual[pools.GPUs][:0]}
	p.suspendable = false
	for _, a := range n.attempts.items {
		if a.seated && a.stopping == "" {
			p.suspendable = p.suspendable || a.job.suspendable()
			for r := range pools.Kinds {
				amounts[r] = append(amounts[r], a.occupied().Of(r))
			}
		}
	}
	for r := range pools.Kinds {
		slices.Sort(amounts[r])
	}
	var sum pools.Resources
	p.largest = append(p.largest, sum)
	for i := range slices.Backward(amounts[pools.VCores]) {
		sum = sum.Add(pools.Each(func(r pools.Resource) int64 { return amounts[r][i] }))
		p.largest = append(p.largest, sum)
	}
	return p
}

// fewestFor returns a number of victims that no fewer could free short with.
func (p *prospects) fewestFor(short pools.Resources) int {
	if fewest := slices.IndexFunc(p.largest, short.Fits); fewest >= 0 {
		return fewest
	}
	return math.MaxInt
}
