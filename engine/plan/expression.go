package plan

import (
	"strings"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
)

// binder turns the expressions of one clause into typed ones.
type binder struct {
	*planner
	scope *scope
	list  *selectList // whose names stand in for columns that the scope lacks; may be nil

	group  *grouping // takes the aggregates; nil where they are not allowed
	clause string    // names such a place

	afterGrouping bool // in HAVING or ORDER BY
	inOuterJoin   bool

	current *term
}

// term is a whole bound expression. Its aggregates are columns of the grouping, and its other columns
// are still those of the rows.
type term struct {
	field
	value      *expr.Expr
	aggregated bool
	uses       map[*expr.Expr]sql.Pos // where each column of the rows was last named
}

// within returns a binder for a place that allows no aggregates.
func (b *binder) within(clause string) *binder {
	return &binder{planner: b.planner, scope: b.scope, list: b.list, clause: clause}
}

func (b *binder) term(e sql.Expr) *term {
	t := &term{at: e.At(), uses: map[*expr.Expr]sql.Pos{}}
	b.current = t
	if t.value = b.bind(e); b.size(t.value) > MaxSize {
		b.fail(t.at, "written out, this expression would have more than %d parts", MaxSize)
		t.value = expr.Null()
	}
	if t.value.Type.Kind == vector.Interval { // one of months is no value by itself, as any use of it will say
		b.at(t.at).call(expr.OpIsNull, t.value)
	}
	return t
}

// filter binds a whole expression that must be a boolean.
func (b *binder) filter(e sql.Expr) *term {
	t := b.term(e)
	t.value = b.at(t.at).boolean(t.value)
	return t
}

func (b builder) boolean(e *expr.Expr) *expr.Expr {
	if kind := e.Type.Kind; kind != vector.Bool && kind != vector.Null && (kind != vector.Text || !isConst(e)) {
		b.p.fail(b.at, "a condition must be boolean, but this is %s", e.Type)
	}
	return b.cast(e, vector.Of(vector.Bool))
}

func (b *binder) bindAll(list []sql.Expr) []*expr.Expr {
	values := make([]*expr.Expr, len(list))
	for i, e := range list {
		values[i] = b.bind(e)
	}
	return values
}

func (b *binder) bind(e sql.Expr) *expr.Expr {
	if b.err != nil || e == nil {
		return expr.Null()
	}
	switch e := e.(type) {
	case *sql.Literal:
		return b.literal(e)
	case *sql.Interval:
		return b.at(e.Pos).check(expr.Interval(e.Text, e.Unit))
	case *sql.Column:
		return b.column(e)
	case *sql.Operator:
		return b.operator(e)
	case *sql.Call:
		return b.function(e)
	case *sql.Cast:
		return b.at(e.Pos).check(expr.CastNamed(b.bind(e.Arg), e.Type, e.Modifiers, e.Try))
	case *sql.Case:
		return b.choice(e)
	case *sql.Subquery:
		return b.scalar(e)
	case *sql.Exists:
		return b.exists(e)
	case *sql.InQuery:
		return b.membership(e)
	}
	b.fail(e.At(), "* is allowed only in count(*), or by itself in a select list")
	return expr.Null()
}

func (b *binder) literal(l *sql.Literal) *expr.Expr {
	switch l.Kind {
	case sql.Boolean:
		return expr.Bool(l.Text == "true")
	case sql.Number:
		return b.at(l.Pos).check(expr.Number(l.Text))
	case sql.String:
		return expr.Literal(l.Text)
	default:
		return expr.Null()
	}
}

func (b *binder) column(ref *sql.Column) *expr.Expr {
	if found := b.scope.find(ref); found == nil || b.isUngrouped(found[0].value) {
		if item := b.item(ref); item != nil && (found == nil || item.aggregated) {
			if item.aggregated && b.group == nil {
				b.fail(ref.Pos, "%q is an aggregate, and those are not allowed in %s", ref.Name, b.clause)
			}
			b.current.aggregated = b.current.aggregated || item.aggregated
			return item.value
		}
	}
	value := b.value(b.scope, ref)
	b.current.uses[value] = ref.Pos
	return value
}

// isUngrouped reports whether a column is out of reach because it is no key. Then its name may mean an
// aggregate, as in SELECT sum(x) AS x … HAVING x > 0.
func (b *binder) isUngrouped(column *expr.Expr) bool {
	return b.afterGrouping && b.group.keys[b.id(column)] == nil
}

func (b *binder) operator(o *sql.Operator) *expr.Expr {
	build, args := b.at(o.Pos), b.bindAll(o.Args)
	switch o.Op {
	case "positive":
		return build.call(expr.OpMultiply, args[0], expr.Int(1))
	case "is true", "is false":
		return build.call(expr.OpNot, build.call(expr.OpDistinct, build.boolean(args[0]), expr.Bool(o.Op == "is true")))
	case "is unknown":
		return build.call(expr.OpIsNull, build.boolean(args[0]))
	case "between":
		return build.between(args[0], args[1], args[2])
	case "between symmetric":
		return build.call(expr.OpOr, build.between(args[0], args[1], args[2]), build.between(args[0], args[2], args[1]))
	case "at time zone":
		return build.call("timezone", args[1], args[0])
	case "like any", "ilike any":
		return build.call(expr.OpOr, build.withEach(strings.TrimSuffix(o.Op, " any"), args[0], args[1:])...)
	case "like all", "ilike all":
		return build.call(expr.OpAnd, build.withEach(strings.TrimSuffix(o.Op, " all"), args[0], args[1:])...)
	case "row":
		b.unsupported(o.Pos, "a row of several values")
	}
	return build.call(expr.Op(o.Op), args...)
}

func (b builder) withEach(op string, left *expr.Expr, rights []*expr.Expr) (calls []*expr.Expr) {
	for _, right := range rights {
		calls = append(calls, b.call(expr.Op(op), left, right))
	}
	return calls
}

func (b builder) between(e, low, high *expr.Expr) *expr.Expr {
	return b.call(expr.OpAnd, b.call(expr.OpGreaterEqual, e, low), b.call(expr.OpLessEqual, e, high))
}

func (b *binder) choice(c *sql.Case) *expr.Expr {
	operand := b.bind(c.Operand)
	var args []*expr.Expr
	for _, when := range c.Whens {
		build, condition := b.at(when.If.At()), b.bind(when.If)
		if c.Operand != nil {
			condition = build.call(expr.OpEqual, operand, condition)
		}
		args = append(args, build.boolean(condition), b.bind(when.Then))
	}
	return b.at(c.Pos).call(expr.OpCase, append(args, b.bind(c.Else))...)
}
