// Package expr gives SQL's operators and functions their types, and evaluates them over vectors.
// Build an expression with [Column], [Const], [Call] and [Cast]; run it with an [Evaluator].
//
// Each operator and function is a row of a table in the file that computes it; registry.go joins the tables.
package expr

import "github.com/allot/allot/engine/vector"

// ColumnID tells the columns of one query apart. They count up from 0.
type ColumnID int

// Op is an operator, or a function's name in lower case. A synonym takes its function's main name.
type Op string

// The operators that the planner or the executor look into. Operands that are compared, or that are
// alternatives for one result, have been cast to one type.
const (
	OpColumn Op = "column"
	OpConst  Op = "const"
	OpCast   Op = "cast" // to the Expr's Type; further Args, if any, are constant bounds to check

	OpTryCast Op = "try_cast" // as OpCast, but NULL where that fails

	OpAnd Op = "and" // two or more Args
	OpOr  Op = "or"  // two or more Args
	OpNot Op = "not"

	OpEqual        Op = "="
	OpNotEqual     Op = "<>"
	OpLess         Op = "<"
	OpLessEqual    Op = "<="
	OpGreater      Op = ">"
	OpGreaterEqual Op = ">="
	OpDistinct     Op = "is distinct from"
	OpIsNull       Op = "is null"
	OpIn           Op = "in"    // Args[0] in Args[1:], which are constants; other lists become an OpOr
	OpLike         Op = "like"  // text, pattern, and perhaps an escape character
	OpILike        Op = "ilike" // likewise

	OpCase     Op = "case" // condition, result, condition, result …, and always a last result for ELSE
	OpCoalesce Op = "coalesce"

	OpAdd      Op = "+"
	OpSubtract Op = "-"
	OpMultiply Op = "*"
	OpDivide   Op = "/"
	OpModulo   Op = "%"
	OpNegate   Op = "negate"
	OpConcat   Op = "||"

	OpFloor     Op = "floor"
	OpDateTrunc Op = "date_trunc" // a constant unit, in the singular and lower case; a Date or Timestamp
	OpDatePart  Op = "date_part"  // likewise; EXTRACT, year(x) and their kin become this
)

// Expr is a typed expression. Only this package makes one, and it never changes, so trees may share parts.
type Expr struct {
	Op   Op
	Type vector.Type
	Args []*Expr

	Column ColumnID       // of an OpColumn
	Name   string         // of an OpColumn, for people
	Value  *vector.Vector // of an OpConst: one row

	method  method // follows from the fields above
	hash    uint64 // of the whole tree
	parts   int    // how many the evaluator would compute if none were shared, up to maxValues
	fails   bool   // whether any method in the tree may fail
	literal bool   // a quoted constant that has not met a type yet
}

// Input supplies the rows that an expression is evaluated on.
type Input interface {
	Len() int
	// Column returns Len rows, which the caller must not change.
	Column(ColumnID) *vector.Vector
}
