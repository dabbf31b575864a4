package plan

import (
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// reducer writes one aggregate of a query as an expression over the few that the executor knows.
type reducer struct {
	builder
	g    *grouping
	name string // as the query wrote it

	filter   *expr.Expr
	distinct bool

	fraction   float64
	descending bool
}

// where narrows r to the rows for which condition is true.
func (r reducer) where(condition *expr.Expr) reducer {
	switch {
	case isInt(condition, 1):
	case r.filter == nil:
		r.filter = condition
	case condition.CanFail(): // it must not see the rows that the filter rejects
		r.filter = r.when(r.filter, condition)
	default:
		r.filter = r.call(expr.OpAnd, r.filter, condition)
	}
	return r
}

func (r reducer) apply(f Function, t vector.Type, x *expr.Expr) *expr.Expr {
	if r.p.err != nil {
		return expr.Null()
	}
	call := Call{Function: f, Type: t, Arg: x, Filter: r.filter, Fraction: r.fraction, Descending: r.descending}
	return r.g.addCall(aggregation{call, r.distinct})
}

// number checks that x is one.
func (r reducer) number(x *expr.Expr) *expr.Expr {
	if x.Type.Kind == vector.Null {
		return r.cast(x, vector.Of(vector.Int))
	}
	if !x.Type.IsNumber() {
		r.p.fail(r.at, "%s takes a number, not %s%s", r.name, x.Type, r.p.whyText(x))
	}
	return x
}

func (r reducer) count(x *expr.Expr) *expr.Expr {
	if !r.distinct && isNeverNull(x) {
		return r.g.countRows(r.filter)
	}
	return r.apply(Count, vector.Of(vector.Int), x)
}

// isNeverNull reports whether x is a constant that is not NULL, or chooses safely between two such.
func isNeverNull(x *expr.Expr) bool {
	if x.Op == expr.OpCase && len(x.Args) == 3 {
		return !x.Args[0].CanFail() && isNeverNull(x.Args[1]) && isNeverNull(x.Args[2])
	}
	return isConst(x) && !isNull(x)
}

func (r reducer) countIf(condition *expr.Expr) *expr.Expr {
	return r.where(condition).count(expr.Int(1))
}

func (r reducer) countDistinct(x *expr.Expr) *expr.Expr {
	r.distinct = true
	return r.count(x)
}

func (r reducer) extreme(f Function, x *expr.Expr) *expr.Expr {
	r.distinct = false
	return r.apply(f, x.Type, x)
}

func (r reducer) sum(x *expr.Expr) *expr.Expr {
	t := vector.Of(x.Type.Kind)
	switch x.Type.Kind {
	case vector.Interval:
		return r.apply(Sum, t, x)
	case vector.Float:
	case vector.Bool:
		return r.sum(r.cast(x, vector.Of(vector.Int)))
	default:
		x = r.number(x)
		t = vector.Type{Kind: vector.Decimal, Scale: x.Type.Scale}
	}
	switch {
	case r.distinct:
	case isConst(x):
		rows := r.g.countRows(r.filter)
		return r.when(r.positive(rows), r.times(rows, x, t))
	case x.Op == expr.OpCase && len(x.Args) == 3 && isConst(x.Args[2]):
		return r.sumOfChoice(x.Args[0], x.Args[1], x.Args[2], t)
	case x.Op == expr.OpCase && len(x.Args) == 3 && isConst(x.Args[1]):
		return r.sumOfChoice(r.call(expr.OpDistinct, x.Args[0], expr.Bool(true)), x.Args[2], x.Args[1], t)
	}
	return r.apply(Sum, t, x)
}

// sumOfChoice is sum(CASE WHEN condition THEN x ELSE otherwise END), for a constant otherwise. The rows
// that take it are counted by subtraction, so only condition is ever a filter.
func (r reducer) sumOfChoice(condition, x, otherwise *expr.Expr, t vector.Type) *expr.Expr {
	chosen := r.where(condition)
	if isNull(otherwise) {
		return chosen.sum(x)
	}
	all, hits := r.g.countRows(r.filter), r.g.countRows(chosen.filter)
	if isInt(x, 1) && isInt(otherwise, 0) {
		return r.when(r.positive(all), r.cast(hits, t))
	}
	// Each part is NULL if it has nothing to add, and so is the whole if both are.
	first := chosen.sum(x)
	second := r.when(r.call(expr.OpGreater, all, hits), r.times(r.call(expr.OpSubtract, all, hits), otherwise, t))
	if isInt(otherwise, 0) {
		return r.call(expr.OpCoalesce, first, second)
	}
	return r.call(expr.OpCoalesce, r.call(expr.OpAdd, first, second), first, second)
}

// times is the sum, of type t, of so many rows that each hold constant.
func (r reducer) times(rows, constant *expr.Expr, t vector.Type) *expr.Expr {
	switch {
	case isInt(constant, 0):
		return r.cast(constant, t)
	case isInt(constant, 1):
		return r.cast(rows, t)
	}
	return r.cast(r.call(expr.OpMultiply, r.cast(rows, vector.Of(t.Kind)), constant), t)
}

func (r reducer) average(x *expr.Expr) *expr.Expr {
	if x.Type.Kind == vector.Interval { // the sum may well be more than an interval holds
		return r.inSeconds(r.average, x)
	}
	return r.call(expr.OpDivide, r.float(r.sum(x)), r.float(r.count(x))) // where the count is 0, the sum is NULL
}

// inSeconds applies an aggregate of numbers to intervals.
func (r reducer) inSeconds(reduce func(*expr.Expr) *expr.Expr, x *expr.Expr) *expr.Expr {
	seconds := reduce(r.call(expr.OpDatePart, expr.Literal("epoch"), x))
	return r.call(expr.OpMultiply, r.check(expr.Interval("1", "second")), seconds)
}

func (r reducer) variance(x *expr.Expr) *expr.Expr {
	return r.apply(Variance, vector.Of(vector.Float), r.float(r.number(x)))
}

func (r reducer) sampleVariance(x *expr.Expr) *expr.Expr {
	variance, n := r.variance(x), r.count(x)
	correction := r.call(expr.OpDivide, r.float(n), r.float(r.call(expr.OpSubtract, n, expr.Int(1))))
	return r.when(r.call(expr.OpGreater, n, expr.Int(1)), r.call(expr.OpMultiply, variance, correction))
}

func (r reducer) median(x *expr.Expr) *expr.Expr {
	if r.fraction = 0.5; x.Type.IsNumber() || x.Type.Kind == vector.Interval {
		return r.continuous(x)
	}
	return r.discrete(x)
}

func (r reducer) continuous(x *expr.Expr) *expr.Expr {
	if x.Type.Kind == vector.Interval {
		return r.inSeconds(r.continuous, x)
	}
	return r.apply(PercentileCont, vector.Of(vector.Float), r.float(r.number(x)))
}

func (r reducer) discrete(x *expr.Expr) *expr.Expr { return r.apply(PercentileDisc, x.Type, x) }
