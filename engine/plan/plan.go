// Package plan turns parsed SQL into passes over rows. It resolves names, checks types, moves each
// filter as early as it may go and reduces the aggregates to a few. It reads no data.
// Start reading at [Step].
package plan

import (
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
)

// Query is a planned statement.
type Query struct {
	Root             *Step    // a Select
	Names            []string // of Root's outputs
	Explain, Analyze bool
}

// Step is one pass: it reads From, joins each of Joins in turn, and then either selects or aggregates.
// Its outputs are known by position. A Step that several others read is run once.
type Step struct {
	From  Input
	Joins []Join

	Select    *Select
	Aggregate *Aggregate
}

// Input is stored rows: a table's, or those of one or more Steps with like outputs, one after another.
// With neither, it is one row of no columns.
type Input struct {
	Table *table.Snapshot
	Name  string // the table's, as the query wrote it
	Steps []*Step

	Columns []Column     // only those that the reading Step uses
	Filter  []*expr.Expr // rows pass if all are true; over Columns alone
}

// Column gives an ID to a field of a table, or to an output of a Step.
type Column struct {
	ID    expr.ColumnID
	Index int
	Type  vector.Type
}

// Join pairs the rows so far with the rows of Build whose keys are equal and not NULL.
// With no Keys it pairs them with all.
type Join struct {
	Build   *Step    // held in memory, so the smaller side where there is a choice
	Columns []Column // the outputs of Build that are used after the keys have matched
	Keys    []JoinKey
	Left    bool         // a row with no match is kept, with NULL in Columns
	On      []*expr.Expr // of a Left join: what else a match must satisfy
	Filter  []*expr.Expr // applied to the joined rows
}

// JoinKey is one equality of a Join. Both sides have the same Kind and Scale.
type JoinKey struct {
	Probe *expr.Expr // over the rows so far
	Build int        // an output of Build
}

// NoLimit is the Limit of a Select that has none.
const NoLimit = -1

// Select outputs Exprs. With no Order, rows keep the order in which they are stored.
type Select struct {
	Exprs         []*expr.Expr
	Order         []Order
	Limit, Offset int64
}

// Order is one key of a sort.
type Order struct {
	Expr                   *expr.Expr
	Descending, NullsFirst bool
}

// Aggregate outputs Keys and then Calls, one row for each distinct Keys, in no order.
// With no Keys it outputs exactly one row.
type Aggregate struct {
	Keys  []*expr.Expr
	Calls []Call
}

// Function is an aggregate function. Each skips NULLs, and all but Count give NULL for no rows.
type Function string

// The aggregates that the executor knows. The planner writes the others in terms of these.
const (
	Count          Function = "count"           // an Int; with no Arg, of rows
	Sum            Function = "sum"             // a Float of Floats; a Decimal of Ints or Decimals; an Interval of those
	Min            Function = "min"             // of any type
	Max            Function = "max"             // of any type
	Variance       Function = "var_pop"         // of Floats
	PercentileCont Function = "percentile_cont" // of Floats
	PercentileDisc Function = "percentile_disc" // of any type
)

// Call is one aggregate of a group's rows.
type Call struct {
	Function Function
	Type     vector.Type // of the result
	Arg      *expr.Expr
	Filter   *expr.Expr // if set, Arg is evaluated and counted only where this is true

	Fraction   float64 // of a percentile
	Descending bool    // of a percentile
}
