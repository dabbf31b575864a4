package scheduler

import (
	"math"
	"slices"

	"github.com/allot/allot/pools"
)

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
