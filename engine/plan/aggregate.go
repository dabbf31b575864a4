package plan

import (
	"sync"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
)

// aggregateForm is an aggregate that a query may name.
type aggregateForm struct {
	reduce   func(reducer, *expr.Expr) *expr.Expr
	fraction bool // it takes one, as a second argument or before WITHIN GROUP
}

var aggregateForms = sync.OnceValue(func() map[string]aggregateForm {
	type method = func(reducer, *expr.Expr) *expr.Expr
	least := func(r reducer, x *expr.Expr) *expr.Expr { return r.extreme(Min, x) }
	greatest := func(r reducer, x *expr.Expr) *expr.Expr { return r.extreme(Max, x) }
	ofBooleans := func(reduce method) method {
		return func(r reducer, x *expr.Expr) *expr.Expr { return reduce(r, r.boolean(x)) }
	}
	rootOf := func(reduce method) method {
		return func(r reducer, x *expr.Expr) *expr.Expr { return r.call("sqrt", reduce(r, x)) }
	}
	return map[string]aggregateForm{
		"count":                 {reduce: reducer.count},
		"count_if":              {reduce: ofBooleans(reducer.countIf)},
		"approx_count_distinct": {reduce: reducer.countDistinct},
		"sum":                   {reduce: reducer.sum},
		"avg":                   {reduce: reducer.average},
		"mean":                  {reduce: reducer.average},
		"min":                   {reduce: least},
		"max":                   {reduce: greatest},
		"any_value":             {reduce: least},
		"bool_and":              {reduce: ofBooleans(least)},
		"every":                 {reduce: ofBooleans(least)},
		"bool_or":               {reduce: ofBooleans(greatest)},
		"var_pop":               {reduce: reducer.variance},
		"var_samp":              {reduce: reducer.sampleVariance},
		"variance":              {reduce: reducer.sampleVariance},
		"stddev_pop":            {reduce: rootOf(reducer.variance)},
		"stddev_samp":           {reduce: rootOf(reducer.sampleVariance)},
		"stddev":                {reduce: rootOf(reducer.sampleVariance)},
		"median":                {reduce: reducer.median},
		"percentile_cont":       {reduce: reducer.continuous, fraction: true},
		"quantile_cont":         {reduce: reducer.continuous, fraction: true},
		"percentile_disc":       {reduce: reducer.discrete, fraction: true},
		"quantile_disc":         {reduce: reducer.discrete, fraction: true},
		"quantile":              {reduce: reducer.discrete, fraction: true},
	}
})

func (b *binder) aggregate(c *sql.Call, form aggregateForm) *expr.Expr {
	if b.group == nil {
		hint := ""
		if b.clause == "WHERE" {
			hint = "; use HAVING"
		}
		b.fail(c.Pos, "aggregates are not allowed in %s%s", b.clause, hint)
	}
	arg, fraction := b.aggregateArguments(c, form)
	if b.err != nil {
		return expr.Null()
	}
	b.current.aggregated = true
	inside := b.within("another aggregate")
	r := reducer{builder: b.at(c.Pos), g: b.group, name: c.Name, distinct: c.Distinct}
	x := inside.term(arg).value
	if c.Filter != nil {
		r = r.where(inside.filter(c.Filter).value)
	}
	if fraction != nil {
		r.fraction = b.fraction(inside.term(fraction))
		r.descending = c.WithinGroup != nil && c.WithinGroup.Descending
	}
	// Every aggregate skips NULLs, so a CASE that gives NULL for some rows is a filter.
	for x.Op == expr.OpCase && len(x.Args) == 3 && isNull(x.Args[2]) {
		r, x = r.where(x.Args[0]), x.Args[1]
	}
	if b.err != nil {
		return expr.Null()
	}
	return form.reduce(r, x)
}

// aggregateArguments checks the form of a call, and returns what it aggregates, and its fraction if any.
func (b *binder) aggregateArguments(c *sql.Call, form aggregateForm) (arg, fraction sql.Expr) {
	switch {
	case form.fraction && c.WithinGroup != nil && len(c.Args) == 1:
		return c.WithinGroup.Expr, c.Args[0]
	case form.fraction && c.WithinGroup == nil && len(c.Args) == 2:
		return c.Args[0], c.Args[1]
	case form.fraction:
		b.fail(c.Pos, "write %[1]s(0.9) WITHIN GROUP (ORDER BY x), or %[1]s(x, 0.9)", c.Name)
	case c.WithinGroup != nil:
		b.fail(c.Pos, "%s takes no WITHIN GROUP", c.Name)
	case c.Name == "count" && !c.Distinct && (len(c.Args) == 0 || len(c.Args) == 1 && isBareStar(c.Args[0])):
		return &sql.Literal{Pos: c.Pos, Kind: sql.Number, Text: "1"}, nil
	case len(c.Args) != 1:
		b.fail(c.Pos, "%s takes one argument, but was given %d", c.Name, len(c.Args))
	default:
		return c.Args[0], nil
	}
	return nil, nil
}

func isBareStar(e sql.Expr) bool {
	star, ok := e.(*sql.Star)
	return ok && star.Table == ""
}

func (p *planner) fraction(t *term) float64 {
	if isConst(t.value) {
		if c := p.at(t.at).constant(t.value, vector.Float); c != nil && c.Value.Floats[0] >= 0 && c.Value.Floats[0] <= 1 {
			return c.Value.Floats[0]
		}
	}
	p.fail(t.at, "the fraction of a percentile must be a constant from 0 to 1")
	return 0
}
