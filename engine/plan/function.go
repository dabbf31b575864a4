package plan

import (
	"maps"
	"slices"
	"sync"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
)

func (b *binder) function(c *sql.Call) *expr.Expr {
	if form, ok := aggregateForms()[c.Name]; ok {
		return b.aggregate(c, form)
	}
	clock, isClock := clockType(c.Name)
	_, isScalar := slices.BinarySearch(scalarNames(), c.Name)
	switch {
	case !isClock && !isScalar:
		b.failUnknownFunction(c)
	case c.Distinct || c.Filter != nil || c.WithinGroup != nil:
		b.fail(c.Pos, "%s is not an aggregate, so it takes no DISTINCT, FILTER or WITHIN GROUP", c.Name)
	case isClock && len(c.Args) == 0:
		now := vector.New(instant(), 1)
		now.Ints[0] = b.now.UnixMicro()
		return b.at(c.Pos).cast(expr.Const(now), clock)
	case isClock:
		b.fail(c.Pos, "%s takes no arguments", c.Name)
	}
	return b.at(c.Pos).call(expr.Op(c.Name), b.bindAll(c.Args)...)
}

var scalarNames = sync.OnceValue(expr.Functions)

func (b *binder) failUnknownFunction(c *sql.Call) {
	switch c.Name {
	case "approx_quantile", "arg_max", "arg_min", "array_agg", "bit_and", "bit_or", "corr", "covar_pop", "covar_samp", "first",
		"group_concat", "json_agg", "last", "list", "max_by", "min_by", "mode", "product", "regr_intercept", "regr_slope", "string_agg":
		b.unsupported(c.Pos, "the aggregate "+c.Name)
	}
	if c.Name == "age" {
		b.fail(c.Pos, "age is %w, as an interval holds no months; subtract the two, or use date_diff('month', a, b)", sql.ErrUnsupported)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(aggregateForms())), scalarNames())
	b.fail(c.Pos, "function %q does not exist%s", c.Name, didYouMean(c.Name, known))
}

func instant() vector.Type {
	return vector.Type{Kind: vector.Timestamp, Scale: vector.Micros, Zoned: true}
}

// clockType returns the type of a function that tells the statement's time.
func clockType(name string) (t vector.Type, ok bool) {
	switch name {
	case "now", "current_timestamp", "statement_timestamp", "transaction_timestamp":
		return instant(), true
	case "localtimestamp":
		return vector.Of(vector.Timestamp), true
	case "current_date", "today":
		return vector.Of(vector.Date), true
	case "current_time", "localtime":
		return vector.Of(vector.Time), true
	}
	return t, false
}
