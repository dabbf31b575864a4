package plan

import (
	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
)

// A subquery in an expression cannot see the rows around it, so it is run once and joined to them.

// float makes a source of n, to be joined to whichever nodes come to use its columns.
func (p *planner) float(n *node) *source {
	s := p.read(n)
	s.floating = true
	return s
}

// joinSubqueries gives n a copy of each floating source that it uses.
func (p *planner) joinSubqueries(n *node) {
	copies := map[*source]*source{}
	var adopt func(origin) *expr.Expr
	adopt = func(o origin) *expr.Expr {
		if !o.source.floating {
			return nil
		}
		if copies[o.source] == nil {
			s := p.clone(o.source)
			if s.probe != nil {
				s.left = true
				s.on = []*expr.Expr{p.at(n.at).call(expr.OpEqual, s.probe.Replace(p.byOrigin(adopt)), s.columns[0])}
			}
			s.floating, s.probe = false, nil
			copies[o.source], n.sources = s, append(n.sources, s)
		}
		return copies[o.source].columns[o.index]
	}
	n.rewrite(p.byOrigin(adopt))
	p.checkJoined(n)
}

// oneColumn binds a subquery that must have one.
func (b *binder) oneColumn(at sql.Pos, q *sql.Query) *node {
	r := b.query(q, b.scope)
	if b.checkReadable(r.fields); len(r.fields) != 1 {
		b.fail(at, "this subquery must have one column, but has %d", len(r.fields))
		return newNode(at).selects(expr.Null())
	}
	return r.node
}

// summarise starts an aggregate of all the rows of n, and returns the columns that it reads.
func (p *planner) summarise(at sql.Pos, n *node) (reducer, []*expr.Expr) {
	rows := p.read(n)
	return reducer{builder: p.at(at), g: p.newGrouping(newNode(at, rows))}, rows.columns
}

// summary returns a floating column that holds value, which is computed from r's aggregates.
func (r reducer) summary(value *expr.Expr) *expr.Expr {
	return r.p.float(r.g.reader().selects(value)).columns[0]
}

func (b *binder) scalar(sub *sql.Subquery) *expr.Expr {
	n := b.oneColumn(sub.Pos, sub.Query)
	if n.hasOneRow() {
		return b.float(n).columns[0]
	}
	n.cut(2) // enough to tell that there are too many
	r, columns := b.summarise(sub.Pos, n)
	return r.summary(r.call("single_value", r.extreme(Min, columns[0]), r.g.countRows(nil)))
}

// hasOneRow reports whether n, which selects, always gives exactly one row.
func (n *node) hasOneRow() bool {
	if len(n.filters) > 0 || n.isCut() {
		return false
	}
	groups := n.readsAggregate()
	return len(n.sources) == 0 || groups != nil && !groups.hasKeys()
}

func (b *binder) exists(e *sql.Exists) *expr.Expr {
	n := b.query(e.Query, b.scope).node
	n.cut(1)
	r, _ := b.summarise(e.Pos, n)
	return r.summary(r.positive(r.g.countRows(nil)))
}

// set returns a source of the distinct values of in's subquery, and probe as their type.
func (b *binder) set(probe *expr.Expr, in *sql.InQuery) (*source, *expr.Expr) {
	build, rows := b.at(in.Pos), b.read(b.oneColumn(in.Pos, in.Query))
	build.call(expr.OpEqual, probe, rows.columns[0]) // for its error, if they cannot be compared
	t := build.common(probe, rows.columns[0])
	values := newNode(in.Pos, rows).selects(build.cast(rows.columns[0], t))
	values.aggregates = true
	return b.read(values), build.cast(probe, t)
}

// membership binds IN as a left join with the set. Where that finds no match, the answer is false if
// the set is empty, and otherwise NULL if a NULL was among the values compared.
func (b *binder) membership(in *sql.InQuery) *expr.Expr {
	if b.inOuterJoin {
		b.unsupported(in.Pos, "IN (SELECT …) in the ON of an outer join")
	}
	set, probe := b.set(b.bind(in.Arg), in)
	set.floating, set.probe = true, probe
	r, columns := b.summarise(in.Pos, set.arms[0])
	all := r.g.countRows(nil)
	facts := b.float(r.g.reader().selects(r.call(expr.OpEqual, all, expr.Int(0)), r.call(expr.OpLess, r.count(columns[0]), all)))
	empty, holdsNull := facts.columns[0], facts.columns[1]
	return r.call(expr.OpCase,
		r.notNull(set.columns[0]), expr.Bool(true),
		empty, expr.Bool(false),
		r.call(expr.OpOr, holdsNull, r.call(expr.OpIsNull, probe)), r.null(vector.Of(vector.Bool)),
		expr.Bool(false))
}
