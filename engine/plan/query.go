package plan

import (
	"slices"
	"strconv"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/sql"
	"github.com/allot/allot/engine/vector"
)

// query binds a query. outer is the scope of the one that it is an expression in, if any.
func (p *planner) query(q *sql.Query, outer *scope) result {
	for _, with := range q.With {
		r := p.query(with.Query, outer)
		p.named[with] = result{r.node, p.rename(r.fields, with.Alias)}
	}
	var r result
	if s, ok := q.Body.(*sql.Select); ok {
		r = p.selection(s, q.OrderBy, outer)
	} else if r = p.body(q.Body, outer); q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		from, names := p.derived(r.node.at, r, sql.Alias{}, outer)
		all := &sql.Select{Pos: r.node.at, Items: []sql.Item{{Expr: &sql.Star{Pos: r.node.at}}}}
		r = p.selectFrom(from, names, all, q.OrderBy)
	}
	if limit, ok := p.count(q.Limit, "LIMIT"); ok {
		r.node.limit = limit
	}
	if offset, ok := p.count(q.Offset, "OFFSET"); ok {
		r.node.offset = offset
	}
	if p.err != nil {
		return emptyResult()
	}
	return r
}

func (p *planner) body(body sql.Body, outer *scope) result {
	switch body := body.(type) {
	case *sql.Select:
		return p.selection(body, nil, outer)
	case *sql.Values:
		return p.values(body, outer)
	case *sql.Union:
		return p.union(body, outer)
	}
	return p.query(body.(*sql.Query), outer)
}

// count binds the argument of LIMIT or OFFSET. One that is NULL is as if left out.
func (p *planner) count(e sql.Expr, clause string) (n int64, given bool) {
	if e == nil {
		return 0, false
	}
	b := binder{planner: p, scope: &scope{}, clause: clause}
	value := b.term(e).value
	if !isConst(value) || value.Type.Kind == vector.Bool {
		p.fail(e.At(), "%s takes a constant number", clause)
	}
	if value = p.at(e.At()).constant(value, vector.Int); value == nil {
		return 0, false
	}
	if n = value.Value.Ints[0]; n < 0 {
		p.fail(e.At(), "%s cannot be negative", clause)
	}
	return n, true
}

// constant returns a constant as the given kind, or nil if it is NULL or cannot be one.
func (b builder) constant(e *expr.Expr, kind vector.Kind) *expr.Expr {
	if e = b.cast(e, vector.Of(kind)); !isConst(e) {
		b.p.fail(b.at, "this must be a constant of type %s", vector.Of(kind))
	}
	if b.p.err != nil || isNull(e) {
		return nil
	}
	return e
}

func (p *planner) values(v *sql.Values, outer *scope) result {
	b := binder{planner: p, scope: &scope{outer: outer}, clause: "VALUES"}
	if len(v.Rows) > MaxArms {
		p.fail(v.Rows[MaxArms][0].At(), "VALUES has more than %d rows; put them in a CSV file", MaxArms)
		return emptyResult()
	}
	var arms []*node
	for _, row := range v.Rows {
		arm := newNode(row[0].At())
		for _, e := range row {
			arm.selects(b.term(e).value)
		}
		arms = append(arms, arm)
	}
	var fields []field
	for i, e := range v.Rows[0] {
		fields = append(fields, field{name: "column" + strconv.Itoa(i+1), at: e.At()})
	}
	p.unify(arms)
	return p.concatenate(fields, arms)
}

func (p *planner) union(u *sql.Union, outer *scope) result {
	if len(u.Arms) > MaxArms {
		p.fail(u.Arms[MaxArms].Pos, "UNION has more than %d queries", MaxArms)
	}
	var fields []field
	var arms []*node
	for i, arm := range u.Arms {
		r := p.body(arm.Body, outer)
		if p.checkReadable(r.fields); i == 0 {
			fields = r.fields
		}
		if len(r.fields) != len(fields) {
			p.fail(arm.Pos, "the queries of UNION differ in their number of columns: this has %d, the first %d", len(r.fields), len(fields))
		}
		if p.err != nil {
			return emptyResult()
		}
		arms = append(arms, r.node)
	}
	if u.Distinct > 0 {
		p.unify(arms[:u.Distinct])
		first, _ := p.distinct(p.concatenate(fields, arms[:u.Distinct]).node)
		arms = append([]*node{first}, arms[u.Distinct:]...)
	}
	p.unify(arms)
	return p.concatenate(fields, arms)
}

// unify casts the outputs of arms to the same types.
func (p *planner) unify(arms []*node) {
	for i := range arms[0].outputs {
		values := make([]*expr.Expr, len(arms))
		for j, arm := range arms {
			values[j] = arm.outputs[i].value
		}
		blamed := max(0, slices.IndexFunc(values, func(v *expr.Expr) bool {
			_, ok := expr.Common(values[0].Type, v.Type)
			return !ok
		}))
		coalesced, err := expr.Call(expr.OpCoalesce, values...)
		if err != nil {
			p.fail(arms[blamed].at, "column %d cannot be both %s and %s; cast one to the other", i+1, values[0].Type, values[blamed].Type)
			return
		}
		for j, arm := range arms {
			arm.outputs[i].value = p.at(arm.at).cast(values[j], coalesced.Type)
		}
	}
}

// concatenate gives the rows of arms, which have like outputs, one after another.
func (p *planner) concatenate(fields []field, arms []*node) result {
	if len(arms) == 1 {
		return result{arms[0], fields}
	}
	return result{selectAll(arms[0].at, p.readAs(fields, arms...)), fields}
}

// describe gives the name and type of each column of r.
func (p *planner) describe(r result) result {
	var rows []*node
	for i, f := range r.fields {
		typeName := r.node.outputs[i].value.Type.String()
		if f.unsupported != "" {
			typeName = "unsupported: " + f.unsupported
		}
		rows = append(rows, newNode(0).selects(expr.Literal(f.name), expr.Literal(typeName)))
	}
	return p.concatenate([]field{{name: "column_name"}, {name: "column_type"}}, rows)
}
