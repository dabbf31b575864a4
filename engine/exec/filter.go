package exec

import (
	"cmp"
	"slices"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

// conjunction returns the condition that all of tests are true, or nil if there are none.
func (p *pass) conjunction(tests []*expr.Expr) condition {
	if len(tests) == 0 {
		return nil
	}
	return cheapestFirst(p.conditions(p.withConstants(tests)))
}

func (p *pass) conditions(tests []*expr.Expr) []condition {
	parts := make([]condition, len(tests))
	for i, test := range tests {
		parts[i] = p.condition(test)
	}
	return parts
}

// condition returns the quickest way to find where test is true.
func (p *pass) condition(test *expr.Expr) condition {
	if c := p.direct(test); c != nil {
		return c
	}
	op, parts := connective(test)
	// One look-up stands for a whole test of one column, unless a few comparisons are quicker.
	if f := p.soleField(test); f != nil && (f.dictionary != nil || op == "" || len(parts) > 2 && op == expr.OpOr) {
		if c := p.membership(test); c != nil {
			return c
		}
	}
	switch op {
	case expr.OpAnd:
		return cheapestFirst(p.conditions(parts))
	case expr.OpOr:
		return anyOf(p.conditions(parts))
	}
	return computed{p.tabulate(test)}
}

// direct returns a condition that needs no table of answers, if test has one.
func (p *pass) direct(test *expr.Expr) condition {
	if test.Op == expr.OpConst {
		if test.Value.IsNull(0) || test.Value.Ints[0] == 0 {
			return anyOf{}
		}
		return allOf{}
	}
	f := p.soleField(test)
	if f == nil {
		return nil
	}
	positive, negated := withoutNot(test)
	switch {
	case positive.Op == expr.OpIsNull && p.fieldOf(positive.Args[0]) != nil:
		return nullness{field: f, null: !negated}
	case f.dictionary != nil && !negated:
		return amongEntries(test, f)
	case isMonotoneOver(test, f):
		return spanOf(test, f)
	}
	return p.textTest(test)
}

func withoutNot(test *expr.Expr) (positive *expr.Expr, negated bool) {
	for ; test.Op == expr.OpNot; test = test.Args[0] {
		negated = !negated
	}
	return test, negated
}

// not negates a test, without folding it.
func not(test *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpNot, test) }

// connective writes test as an AND or an OR of simpler tests, if it can. An equality of a monotone
// function is two inequalities.
func connective(test *expr.Expr) (expr.Op, []*expr.Expr) {
	const fewValues = 8
	test, negated := withoutNot(test)
	op, parts := test.Op, test.Args
	switch at := soleVariable(test); {
	case op == expr.OpAnd || op == expr.OpOr:
	case at < 0 || !isMonotone(parts[at]):
		return "", nil
	case op == expr.OpEqual:
		op, parts = expr.OpAnd, []*expr.Expr{expr.Predicate(expr.OpGreaterEqual, parts...), expr.Predicate(expr.OpLessEqual, parts...)}
	case op == expr.OpNotEqual:
		op, parts = expr.OpOr, []*expr.Expr{expr.Predicate(expr.OpLess, parts...), expr.Predicate(expr.OpGreater, parts...)}
	case op == expr.OpIn && len(parts) <= 1+fewValues:
		op, parts = expr.OpOr, nil
		for _, value := range test.Args[1:] {
			parts = append(parts, expr.Predicate(expr.OpEqual, test.Args[0], value))
		}
	default:
		return "", nil
	}
	if !negated {
		return op, parts
	}
	opposites := make([]*expr.Expr, len(parts))
	for i, part := range parts {
		opposites[i] = not(part)
	}
	if op == expr.OpAnd {
		return expr.OpOr, opposites
	}
	return expr.OpAnd, opposites
}

// spanOf finds the keys at which a monotone test is true. It returns nil if the test fails at some.
func spanOf(test *expr.Expr, f *field) condition {
	c := newCurve(test, f)
	ends := c.at(f.lo, f.hi)
	if ends == nil {
		return nil
	}
	atLo, atHi := ends.Ints[0] != 0, ends.Ints[1] != 0
	switch {
	case atLo && atHi:
		return &span{field: f, lo: f.lo, hi: f.hi}
	case atLo == atHi:
		return anyOf{}
	}
	last, ok := c.levelUntil(f.lo, f.hi)
	switch {
	case !ok:
		return nil
	case atLo:
		return &span{field: f, lo: f.lo, hi: last}
	}
	return &span{field: f, lo: last + 1, hi: f.hi}
}

// amongEntries finds the constants of an = or IN in the dictionary. It returns nil for any other test.
func amongEntries(test *expr.Expr, f *field) condition {
	at := soleVariable(test)
	if test.Op != expr.OpEqual && test.Op != expr.OpIn || at < 0 || test.Args[at].Op != expr.OpColumn {
		return nil
	}
	var codes []uint32
	for _, arg := range test.Args {
		if arg.Op == expr.OpConst && !arg.Value.IsNull(0) {
			if code, ok := f.dictionary.Find(arg.Value.Strings[0]); ok && code <= f.top() {
				codes = append(codes, code)
			}
		}
	}
	switch len(codes) {
	case 0:
		return anyOf{}
	case 1:
		return entryIs{field: f, code: codes[0]}
	}
	passes := make([]bool, f.entries.Len())
	for _, code := range codes {
		passes[code] = true
	}
	return newMember(&axis{field: f, size: int64(len(passes)), step: 1}, passes)
}

// membership answers a test of one column for each point of an axis. It returns nil if that does not pay.
func (p *pass) membership(test *expr.Expr) condition {
	a := p.shortAxis(test)
	if a == nil || a.field.dictionary == nil && a.size > nearPoints {
		return nil
	}
	passes := make([]bool, a.size)
	ok := p.along(a, test, func(from int, v *vector.Vector) error {
		for i, value := range v.Ints {
			passes[from+i] = value != 0 && !v.IsNull(i)
		}
		return nil
	})
	if !ok {
		return nil
	}
	p.note(p.step, "%s computed for %d values", test, a.size)
	return newMember(a, passes)
}

func newMember(a *axis, passes []bool) *member {
	m := &member{axis: a, points: kernel.NewSet(passes)}
	for _, passed := range passes {
		if passed {
			m.share += 1 / float64(len(passes))
		}
	}
	return m
}

// cheapestFirst returns the AND of parts, with spans of one field joined, in the order that should
// leave the least to do. Parts that may fail keep their order, and come last.
func cheapestFirst(parts []condition) condition {
	var all allOf
	spans := map[*field]*span{}
	var add func(condition)
	add = func(part condition) {
		switch part := part.(type) {
		case allOf:
			for _, inner := range part {
				add(inner)
			}
		case *span:
			if first := spans[part.field]; first != nil {
				first.lo, first.hi = max(first.lo, part.lo), min(first.hi, part.hi)
				return
			}
			spans[part.field] = part
			all = append(all, part)
		default:
			all = append(all, part)
		}
	}
	add(allOf(parts))
	slices.SortStableFunc(all, func(a, b condition) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}

// rank guesses what a condition costs for each row that it removes, taking values to be evenly spread.
func rank(c condition) float64 {
	const lookUp, evaluation = 8, 1e9
	perRemoved := func(cost int, share float64) float64 { return float64(cost) / (1.01 - min(max(share, 0), 1)) }
	switch c := c.(type) {
	case entryIs:
		return perRemoved(kernel.WidthFor(c.field.top()), 1/float64(c.field.top()))
	case *span:
		width := 8
		if c.field.coded {
			width = kernel.WidthFor(c.field.top())
		}
		return perRemoved(width, (float64(c.hi)-float64(c.lo)+1)/(float64(c.field.hi)-float64(c.field.lo)+1))
	case *member:
		if c.axis.size <= 256 {
			return perRemoved(1, c.share)
		}
		return perRemoved(lookUp, c.share)
	case nullness, *textSpan:
		return perRemoved(4, 0.5)
	case *containing:
		return perRemoved(64, 0.5)
	case without:
		return rank(c.condition)
	case allOf:
		return min(totalRank(c), evaluation)
	case anyOf:
		return min(totalRank(c), evaluation)
	}
	return evaluation
}

func totalRank(parts []condition) (total float64) {
	for _, part := range parts {
		total += rank(part)
	}
	return total
}

// narrowFields tells the rest of the pass what the filter has ruled out.
func (p *pass) narrowFields() {
	all, _ := p.filter.(allOf)
	for _, part := range all {
		s, ok := part.(*span)
		if !ok || s.lo > s.hi {
			continue
		}
		for id, f := range p.fields {
			if f == s.field {
				narrowed := *f
				narrowed.lo, narrowed.hi, narrowed.nullable = s.lo, s.hi, false
				p.fields[id] = &narrowed
			}
		}
	}
}
