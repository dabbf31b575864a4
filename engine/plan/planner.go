package plan

import (
	"fmt"
	"time"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/table"
	"github.com/allot/allot/engine/vector"
)

// The limits of one statement, beyond those of the parser.
const (
	MaxOutputs = 20_000    // of one SELECT
	MaxJoined  = 200       // tables and subqueries that one SELECT reads
	MaxArms    = 10_000    // queries in a UNION, or rows in VALUES
	MaxColumns = 1_000_000 // of all tables and subqueries together
	MaxSize    = 1_000_000 // parts of an expression, once aliases and BETWEEN are written out
)

// Tables opens a table by its name, or the files at a path. It is called once for each.
type Tables func(name string, isPath bool) (*table.Snapshot, error)

// Plan plans a statement. Its errors are of type [*sql.Error], and wrap those of tables.
//
// Binding makes a node for each SELECT and each grouping, as the query has them. Then the nodes are
// merged (inline.go), their filters moved and columns pruned (pushdown.go), and each is lowered to Steps.
func Plan(s *sql.Statement, tables Tables) (*Query, error) {
	p := &planner{
		text: s.Text, tables: tables, now: time.Now(),
		opened: map[tableName]*table.Snapshot{}, named: map[*sql.With]result{},
	}
	r := p.query(s.Query, nil)
	if s.Describe && p.err == nil {
		r = p.describe(r)
	}
	if p.checkReadable(r.fields); p.err != nil {
		return nil, p.err
	}
	for _, n := range bottomUp(r.node, p.joinSubqueries) {
		p.inline(n)
	}
	if p.err != nil {
		return nil, p.err
	}
	p.pushDown(r.node)
	q := &Query{Root: p.lower(r.node), Explain: s.Explain, Analyze: s.Analyze}
	for _, f := range r.fields {
		q.Names = append(q.Names, f.name)
	}
	if p.err != nil {
		return nil, p.err
	}
	return q, nil
}

// planner holds what all parts of a statement share. It keeps the first error, and what failed yields
// NULL or an empty query, so that binding needs to check only where it would otherwise go wrong.
type planner struct {
	text   string
	tables Tables
	now    time.Time // the statement has one time, however often it asks
	err    *sql.Error

	opened  map[tableName]*table.Snapshot
	named   map[*sql.With]result
	origins []origin // by ColumnID
	shapes  shapes
}

type tableName struct {
	name   string
	isPath bool
}

// origin is the source that supplies a column, and its place there.
type origin struct {
	source *source
	index  int
}

// result is a bound query: a node that selects, and a field for each of its outputs.
type result struct {
	node   *node
	fields []field
}

// field is a named column.
type field struct {
	name        string
	at          sql.Pos
	unsupported string // why it cannot be read; it may still pass through SELECT * in a subquery
}

// emptyResult stands in for a query that failed.
func emptyResult() result { return result{node: newNode(0)} }

func (p *planner) fail(at sql.Pos, format string, args ...any) {
	if p.err == nil {
		p.err = sql.ErrorAt(p.text, at, fmt.Errorf(format, args...))
	}
}

func (p *planner) unsupported(at sql.Pos, what string) {
	p.fail(at, "%s is %w", what, sql.ErrUnsupported)
}

// checkReadable fails if a * brought in a column that cannot be read.
func (p *planner) checkReadable(fields []field) {
	for _, f := range fields {
		if f.unsupported != "" {
			p.fail(f.at, "column %q is %w: %s; leave it out with * EXCLUDE (%s)", f.name, sql.ErrUnsupported, f.unsupported, sql.Quote(f.name))
		}
	}
}

// builder makes expressions, and reports their errors at one position.
type builder struct {
	p  *planner
	at sql.Pos
}

func (p *planner) at(at sql.Pos) builder { return builder{p, at} }

func (b builder) check(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		b.p.fail(b.at, "%w", err)
		return expr.Null()
	}
	return e
}

func (b builder) call(op expr.Op, args ...*expr.Expr) *expr.Expr {
	if b.p.err != nil {
		return expr.Null()
	}
	e, err := expr.Call(op, args...)
	if err != nil {
		err = fmt.Errorf("%w%s", err, b.p.whyText(args...))
	}
	return b.check(e, err)
}

// whyText says why a column of a CSV file among args is text, since that may be what is wrong.
func (p *planner) whyText(args ...*expr.Expr) string {
	for _, arg := range args {
		if arg.Op != expr.OpColumn {
			continue
		}
		switch o := p.origins[arg.Column]; {
		case o.source.table != nil && o.source.table.Fields()[o.index].Note != "":
			return fmt.Sprintf(". Column %q is text because %s", arg.Name, o.source.table.Fields()[o.index].Note)
		case len(o.source.arms) == 1 && o.source.arms[0].outputs[o.index].value != nil:
			if why := p.whyText(o.source.arms[0].outputs[o.index].value); why != "" {
				return why
			}
		}
	}
	return ""
}

func (b builder) cast(e *expr.Expr, to vector.Type) *expr.Expr {
	return b.check(expr.Cast(e, to))
}

func (b builder) float(e *expr.Expr) *expr.Expr {
	if e.Type.Kind == vector.Float {
		return e
	}
	return b.cast(e, vector.Of(vector.Float))
}

func (b builder) null(t vector.Type) *expr.Expr { return b.cast(expr.Null(), t) }

// when is value where condition is true, and NULL elsewhere.
func (b builder) when(condition, value *expr.Expr) *expr.Expr {
	return b.call(expr.OpCase, condition, value, expr.Null())
}

func (b builder) positive(count *expr.Expr) *expr.Expr {
	return b.call(expr.OpGreater, count, expr.Int(0))
}

func (b builder) notNull(e *expr.Expr) *expr.Expr {
	return b.call(expr.OpNot, b.call(expr.OpIsNull, e))
}

// common returns the type that all of values can take, in which a quoted literal follows the others.
func (b builder) common(values ...*expr.Expr) vector.Type {
	return b.call(expr.OpCoalesce, values...).Type
}

func isConst(e *expr.Expr) bool { return e.Op == expr.OpConst }

func isNull(e *expr.Expr) bool { return isConst(e) && e.Value.IsNull(0) }

// isInt reports whether e is the constant n, as a Bool, an Int or a Float.
func isInt(e *expr.Expr, n int64) bool {
	if !isConst(e) || isNull(e) {
		return false
	}
	if e.Type.Kind == vector.Float {
		return e.Value.Floats[0] == float64(n)
	}
	return e.Type.InInts() && (n == 0 || e.Type.Scale == 0) && e.Value.Int128(0) == vector.Wide(n)
}
