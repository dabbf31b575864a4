package plan

import (
	"cmp"
	"slices"

	"github.com/allot/allot/engine/expr"
)

// condition is a filter or part of an ON, with the sources that it needs.
type condition struct {
	*expr.Expr
	needs []*source
	sides [2][]*source // of an equality that could be a key: what each side needs
}

func (p *planner) conditions(exprs []*expr.Expr) []condition {
	conditions := make([]condition, len(exprs))
	for i, e := range exprs {
		conditions[i] = condition{Expr: e, needs: p.sourcesOf(e)}
		if e.Op == expr.OpEqual && e.Args[0].Type.Kind == e.Args[1].Type.Kind && e.Args[0].Type.Scale == e.Args[1].Type.Scale {
			conditions[i].sides = [2][]*source{p.sourcesOf(e.Args[0]), p.sourcesOf(e.Args[1])}
		}
	}
	return conditions
}

func exprsOf(conditions []condition) (exprs []*expr.Expr) {
	for _, c := range conditions {
		exprs = append(exprs, c.Expr)
	}
	return exprs
}

// joinedSet is the sources whose columns the rows so far have.
type joinedSet map[*source]bool

// covers reports whether all of needs are joined, or are also.
func (j joinedSet) covers(needs []*source, also *source) bool {
	return !slices.ContainsFunc(needs, func(s *source) bool { return !j[s] && s != also })
}

// keyFor returns the source that c could be a key for next, if any, and which side of c is that source's.
func (j joinedSet) keyFor(c condition) (s *source, side int) {
	for side, build := range c.sides {
		if probe := c.sides[1-side]; len(build) == 1 && !j[build[0]] && len(probe) > 0 && j.covers(probe, nil) {
			return build[0], side
		}
	}
	return nil, 0
}

// link is a source in its place among a node's joins.
type link struct {
	source       *source
	probe, build []*expr.Expr // the two sides of each key
	on, filters  []*expr.Expr
}

// orderJoins returns n's sources in the order in which to join them. The first, which is streamed, is the
// inner source with the most rows, or nil if there is none.
func (p *planner) orderJoins(n *node) []link {
	waiting := slices.Clone(n.sources)
	slices.SortStableFunc(waiting, func(a, b *source) int { return cmp.Compare(a.rows(), b.rows()) })
	on := map[*source][]condition{}
	var next *source
	for _, s := range n.sources {
		on[s] = p.conditions(s.on)
		if !s.left && (next == nil || s.rows() > next.rows()) {
			next = s
		}
	}
	var links []link
	joined, filters := joinedSet{}, p.conditions(n.filters)
	for {
		l := link{source: next}
		if next != nil && next.left {
			l.on = exprsOf(l.takeKeys(on[next], joined))
		} else {
			filters = l.takeKeys(filters, joined)
		}
		joined[next] = true
		var ready []condition
		ready, filters = partition(filters, func(c condition) bool { return joined.covers(c.needs, nil) })
		l.filters = exprsOf(ready)
		links = append(links, l)
		if waiting = slices.DeleteFunc(waiting, func(s *source) bool { return s == next }); len(waiting) == 0 {
			return links
		}
		next = joined.choose(waiting, filters, on)
	}
}

// takeKeys makes keys of the conditions that can be, and returns the others.
func (l *link) takeKeys(conditions []condition, joined joinedSet) (others []condition) {
	for _, c := range conditions {
		if s, side := joined.keyFor(c); s != nil && s == l.source {
			l.build, l.probe = append(l.build, c.Args[side]), append(l.probe, c.Args[1-side])
		} else {
			others = append(others, c)
		}
	}
	return others
}

// choose picks the source to join next, from waiting, which is in order of size. Joins that can drop
// rows come first, and a product that multiplies them comes last.
func (j joinedSet) choose(waiting []*source, filters []condition, on map[*source][]condition) *source {
	keyed := map[*source]bool{}
	for _, c := range filters {
		s, _ := j.keyFor(c)
		keyed[s] = true
	}
	const inner, oneRow, left, product, notReady = 0, 1, 2, 3, 4
	rank := func(s *source) int {
		switch {
		case s.left && slices.ContainsFunc(on[s], func(c condition) bool { return !j.covers(c.needs, s) }):
			return notReady
		case s.left:
			return left
		case keyed[s]:
			return inner
		case s.rows() <= 1:
			return oneRow
		}
		return product
	}
	return slices.MinFunc(waiting, func(a, b *source) int { return rank(a) - rank(b) })
}

// rows guesses how many rows s has before its filters. Its arms have been lowered.
func (s *source) rows() float64 {
	if s.table != nil {
		return float64(s.table.Rows())
	}
	var rows float64
	for _, arm := range s.arms {
		rows += arm.rows
	}
	return rows
}

// guessRows takes it that a join keeps the rows of its largest side, and that a group has ten.
func (n *node) guessRows() float64 {
	const groupSize = 10
	rows := 1.0
	for _, s := range n.sources {
		rows = max(rows, s.rows())
	}
	switch {
	case n.aggregates && !n.hasKeys():
		return 1
	case n.aggregates:
		return 1 + rows/groupSize
	case n.limit != NoLimit:
		return min(rows, float64(n.limit))
	}
	return rows
}
