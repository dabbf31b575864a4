package plan

import (
	"math"
	"slices"

	"github.com/allot/allot/engine/expr"
)

// pushDown moves filters and limits towards the tables, and finds the outputs that are used.
// A node has its turn after all its readers, and so knows all that they want of it.
func (p *planner) pushDown(root *node) {
	for i := range root.outputs {
		root.outputs[i].used = true
	}
	for _, n := range slices.Backward(bottomUp(root, func(*node) {})) {
		p.tidy(n)
		p.assignFilters(n)
		for _, s := range n.sources {
			s.filters = slices.DeleteFunc(s.filters, func(f *expr.Expr) bool { return p.pushFilter(s, f) })
		}
		pushLimit(n)
		p.prune(n)
	}
}

// assignFilters gives each source the conditions that need no other.
func (p *planner) assignFilters(n *node) {
	n.filters = slices.DeleteFunc(n.filters, func(f *expr.Expr) bool {
		used := p.sourcesOf(f)
		if len(used) != 1 || used[0].left {
			return false
		}
		used[0].filters = append(used[0].filters, f)
		return true
	})
	for _, s := range n.sources {
		if s.left {
			s.filters, s.on = partition(s.on, func(f *expr.Expr) bool { return onlyOf(p.sourcesOf(f), s) })
		}
	}
}

// onlyOf reports whether used holds nothing but s.
func onlyOf(used []*source, s *source) bool { return len(used) == 0 || len(used) == 1 && used[0] == s }

// pushFilter gives f to the nodes that s reads, if all can take it.
func (p *planner) pushFilter(s *source, f *expr.Expr) bool {
	columns := f.Columns()
	var rewritten []*expr.Expr
	for _, arm := range s.arms {
		isCall := func(id expr.ColumnID) bool { return arm.outputs[p.origins[id].index].call != nil }
		if arm.readers > 1 || arm.isCut() || len(columns) == 0 || slices.ContainsFunc(columns, isCall) {
			return false
		}
		e := f.Replace(p.byOrigin(func(o origin) *expr.Expr { return arm.outputs[o.index].value }))
		if p.size(e) > p.size(f)+maxSubstituted {
			return false
		}
		rewritten = append(rewritten, e)
	}
	for i, arm := range s.arms {
		arm.filters = append(arm.filters, rewritten[i])
	}
	return len(s.arms) > 0
}

// pushLimit cuts short the nodes whose first rows are all that n reads.
func pushLimit(n *node) {
	if n.limit == NoLimit || n.limit > math.MaxInt64-n.offset || n.order != nil || len(n.filters) > 0 || len(n.sources) != 1 {
		return
	}
	if s := n.sources[0]; len(s.filters) == 0 && !s.left {
		for _, arm := range s.arms {
			if arm.readers == 1 && !arm.aggregates {
				arm.cut(n.limit + n.offset)
			}
		}
	}
}

// prune forgets what nobody uses of n, and marks what it still uses of the nodes that it reads.
func (p *planner) prune(n *node) {
	for i, o := range n.outputs {
		if isKey := n.aggregates && o.call == nil; !o.used && !isKey {
			n.outputs[i] = output{}
		}
	}
	sorted := map[int]bool{}
	n.order = slices.DeleteFunc(n.order, func(o Order) bool {
		again := sorted[p.id(o.Expr)]
		sorted[p.id(o.Expr)] = true
		return again || isConst(o.Expr)
	})
	used := columnSet{}
	for slot := range n.slots {
		used.add(*slot)
	}
	for _, s := range n.sources {
		used.add(s.filters...)
	}
	for id := range used {
		o := p.origins[id]
		for _, arm := range o.source.arms {
			arm.outputs[o.index].used = true
		}
	}
}

type columnSet map[expr.ColumnID]bool

// add adds the columns of exprs, of which some may be nil.
func (s columnSet) add(exprs ...*expr.Expr) {
	for _, e := range exprs {
		if e != nil {
			for _, id := range e.Columns() {
				s[id] = true
			}
		}
	}
}
