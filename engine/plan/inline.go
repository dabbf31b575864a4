package plan

import (
	"slices"

	"github.com/allot/allot/engine/expr"
)

// Substitution can double a plan at each level of a query. Past these bounds a subquery stays a Step.
const (
	maxSubstituted   = 1000 // the size of an expression that replaces a column
	maxCopiedSources = 8    // of a node that others read too
	maxCopiedFilters = 100
)

// inline merges into n each subquery that only selects, filters and joins, so that n's expressions are
// over the columns of tables. The subqueries have had their turn.
func (p *planner) inline(n *node) {
	p.tidy(n)
	largest := 1
	for slot := range n.slots {
		largest = max(largest, p.size(*slot))
	}
	var sources []*source
	var filters []*expr.Expr
	merged := map[*source]*node{}
	for i, s := range n.sources {
		if !p.canInline(n, s, largest) || len(sources)+len(s.arms[0].sources)+len(n.sources)-i-1 > MaxJoined {
			sources = append(sources, s)
			continue
		}
		sub := s.arms[0]
		if sub.readers > 1 {
			sub = p.duplicate(sub)
		}
		merged[s] = sub
		sources, filters = append(sources, sub.sources...), append(filters, sub.filters...)
		if !n.aggregates && n.order == nil && len(n.sources) == 1 {
			n.order = slices.Clone(sub.order)
		}
	}
	if len(merged) == 0 {
		return
	}
	n.rewrite(p.byOrigin(func(o origin) *expr.Expr {
		if sub := merged[o.source]; sub != nil {
			return sub.outputs[o.index].value
		}
		return nil
	}))
	n.sources, n.filters = sources, append(filters, n.filters...) // the subquery's filters may guard n's
}

// canInline reports whether s may be merged into n, the size of whose expressions is at most largest.
func (p *planner) canInline(n *node, s *source, largest int) bool {
	if s.left || len(s.arms) != 1 {
		return false
	}
	sub := s.arms[0]
	switch {
	case sub.aggregates || sub.isCut():
		return false
	case len(n.sources) > 1 && sub.readsAggregate() != nil: // better once a group than once a joined row
		return false
	case sub.readers > 1 && (len(sub.sources) > maxCopiedSources || len(sub.filters) > maxCopiedFilters || len(p.origins) > MaxColumns):
		return false
	}
	return p.areSmall(sub.outputs, min(maxSubstituted, MaxSize/largest))
}

func (p *planner) areSmall(outputs []output, most int) bool {
	return !slices.ContainsFunc(outputs, func(o output) bool { return p.size(o.value) > most })
}

// duplicate returns a copy of n, which selects, with columns of its own.
func (p *planner) duplicate(n *node) *node {
	c := newNode(n.at)
	c.filters, c.outputs, c.order = slices.Clone(n.filters), slices.Clone(n.outputs), slices.Clone(n.order)
	copies := map[*source]*source{}
	for _, s := range n.sources {
		copies[s] = p.clone(s)
		c.sources = append(c.sources, copies[s])
	}
	c.rewrite(p.byOrigin(func(o origin) *expr.Expr { return copies[o.source].columns[o.index] }))
	return c
}
