package plan

import (
	"slices"

	"github.com/allot/allot/engine/expr"
)

// conjuncts splits conditions at AND, and drops those that are repeated or always true.
func (p *planner) conjuncts(at builder, conditions []*expr.Expr) (parts []*expr.Expr) {
	seen := map[int]bool{}
	var add func(...*expr.Expr)
	add = func(conditions ...*expr.Expr) {
		for _, e := range conditions {
			if seen[p.id(e)] || isInt(e, 1) {
				continue
			}
			seen[p.id(e)] = true
			switch e.Op {
			case expr.OpAnd:
				add(e.Args...)
			case expr.OpOr:
				common, rest := p.factor(at, e)
				if add(common...); rest != nil {
					parts = append(parts, rest)
				}
			default:
				parts = append(parts, e)
			}
		}
	}
	add(conditions...)
	return parts
}

// factor turns (a AND b) OR (a AND c) into a, and b OR c, since a may be the key of a join.
// The rest is nil if what is common implies it.
func (p *planner) factor(at builder, or *expr.Expr) (common []*expr.Expr, rest *expr.Expr) {
	partsOf := func(e *expr.Expr) []*expr.Expr {
		if e.Op == expr.OpAnd {
			return slices.Clone(e.Args)
		}
		return []*expr.Expr{e}
	}
	inFirst := map[int]int{} // how many of the first alternatives have a part
	for i, alternative := range or.Args {
		for _, part := range partsOf(alternative) {
			if inFirst[p.id(part)] == i {
				inFirst[p.id(part)]++
			}
		}
	}
	isCommon := func(e *expr.Expr) bool { return inFirst[p.id(e)] == len(or.Args) && !e.CanFail() }
	if common, _ = partition(partsOf(or.Args[0]), isCommon); common == nil {
		return nil, or
	}
	var alternatives []*expr.Expr
	for _, alternative := range or.Args {
		switch own := slices.DeleteFunc(partsOf(alternative), isCommon); len(own) {
		case 0:
			return common, nil
		case 1:
			alternatives = append(alternatives, own[0])
		default:
			alternatives = append(alternatives, at.call(expr.OpAnd, own...))
		}
	}
	return common, at.call(expr.OpOr, alternatives...)
}

// partition splits items into those that satisfy is and the others, and keeps their order.
func partition[T any](items []T, is func(T) bool) (yes, no []T) {
	for _, item := range items {
		if is(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}

// tidy splits n's conditions, and makes an inner join of each left join whose NULLs a filter rejects.
func (p *planner) tidy(n *node) {
	at := p.at(n.at)
	n.filters = p.conjuncts(at, n.filters)
	// A left join's condition speaks only of the sources before it, which it may in turn make inner.
	for _, s := range slices.Backward(n.sources) {
		s.on = p.conjuncts(at, s.on)
		if s.left && slices.ContainsFunc(n.filters, func(f *expr.Expr) bool { return p.rejectsNulls(f, s) }) {
			n.filters = slices.Concat(s.on, n.filters)
			s.left, s.on = false, nil
		}
	}
	if copies := p.acrossJoins(n.filters); copies != nil {
		n.filters = p.conjuncts(at, slices.Concat(n.filters, copies))
	}
}

// acrossJoins returns, for a.x = b.y AND a.x < 5, the condition b.y < 5, by which b can be pruned.
func (p *planner) acrossJoins(conditions []*expr.Expr) (copies []*expr.Expr) {
	isColumn := func(e *expr.Expr) bool { return e.Op == expr.OpColumn }
	twins := map[expr.ColumnID][]*expr.Expr{}
	for _, e := range conditions {
		if e.Op == expr.OpEqual && isColumn(e.Args[0]) && isColumn(e.Args[1]) && e.Args[0].Type == e.Args[1].Type && len(p.sourcesOf(e)) == 2 {
			a, b := e.Args[0], e.Args[1]
			twins[a.Column], twins[b.Column] = append(twins[a.Column], b), append(twins[b.Column], a)
		}
	}
	for _, e := range conditions {
		if len(twins) == 0 || len(copies) >= maxCopiedFilters {
			break
		}
		if column := boundedColumn(e); column != nil {
			for _, twin := range twins[column.Column] {
				copies = append(copies, e.Replace(p.byOrigin(func(origin) *expr.Expr { return twin })))
			}
		}
	}
	return copies
}

// boundedColumn returns the column that a condition holds to some constants or to a range, or nil.
func boundedColumn(e *expr.Expr) *expr.Expr {
	switch e.Op {
	case expr.OpEqual, expr.OpLess, expr.OpLessEqual, expr.OpGreater, expr.OpGreaterEqual, expr.OpIn:
		if _, others := partition(e.Args, isConst); len(others) == 1 && others[0].Op == expr.OpColumn {
			return others[0]
		}
	default:
	}
	return nil
}

// rejectsNulls reports whether condition cannot be true when all the columns of s are NULL.
func (p *planner) rejectsNulls(condition *expr.Expr, s *source) bool {
	rejects := func(e *expr.Expr) bool { return p.rejectsNulls(e, s) }
	switch {
	case condition.Op == expr.OpAnd:
		return slices.ContainsFunc(condition.Args, rejects)
	case condition.Op == expr.OpOr:
		return !slices.ContainsFunc(condition.Args, func(e *expr.Expr) bool { return !rejects(e) })
	case condition.Op == expr.OpNot && condition.Args[0].Op == expr.OpIsNull:
		return p.passesNulls(condition.Args[0].Args[0], s)
	}
	return p.passesNulls(condition, s)
}

// passesNulls reports whether e is sure to be NULL when all the columns of s are.
func (p *planner) passesNulls(e *expr.Expr, s *source) bool {
	switch e.Op {
	case expr.OpColumn:
		return p.origins[e.Column].source == s
	case expr.OpCast, expr.OpIn, expr.OpNot, expr.OpNegate, expr.OpFloor, expr.OpLike, expr.OpILike:
		return p.passesNulls(e.Args[0], s)
	case expr.OpEqual, expr.OpNotEqual, expr.OpLess, expr.OpLessEqual, expr.OpGreater, expr.OpGreaterEqual,
		expr.OpAdd, expr.OpSubtract, expr.OpMultiply, expr.OpDivide, expr.OpModulo, expr.OpDateTrunc, expr.OpDatePart:
		return slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return p.passesNulls(arg, s) })
	default:
		return false
	}
}
