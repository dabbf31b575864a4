package sql

import "strings"

func startsQuery(t token) bool { return t.is("select") || t.is("with") }

// atQuery reports whether a query with no parentheses around it comes next.
func (p *parser) atQuery() bool {
	return startsQuery(p.token) || p.at("values", "(") || p.at("table") && p.peek().isBareAlias()
}

// atQueryTail reports whether the next token continues a query that began with one in parentheses.
func (p *parser) atQueryTail() bool {
	t := p.token
	return t.is("union") || t.is("intersect") || t.is("except") || t.is("order") || t.is("limit") || t.is("offset") || t.is("fetch")
}

func (p *parser) query() *Query {
	p.descend()
	defer p.ascend()
	var with []*With
	if p.accept("with") {
		p.refuse("a recursive query", "recursive")
		with = p.with()
	}
	q := p.queryTail(p.arm())
	q.With = with
	for _, w := range with {
		p.named[w.Name] = p.named[w.Name][:len(p.named[w.Name])-1]
	}
	return q
}

// with parses named queries and brings them into scope.
func (p *parser) with() []*With {
	seen := map[string]bool{}
	return list(p, func() *With {
		w := &With{Ident: p.name()}
		if seen[w.Name] {
			p.fail(w.Pos, "WITH names %q twice", w.Name)
		}
		seen[w.Name] = true
		if p.at("(") {
			w.Columns = p.names()
		}
		p.expect("as")
		_ = p.accept("materialized") || p.accept("not", "materialized")
		w.Query = enclosed(p, p.query)
		p.named[w.Name] = append(p.named[w.Name], w)
		return w
	})
}

// queryTail parses the rest of a query that starts with first.
func (p *parser) queryTail(first Arm) *Query {
	q := &Query{Body: first.Body}
	union := &Union{Arms: []Arm{first}}
	for p.accept("union") {
		if !p.accept("all") {
			p.accept("distinct")
			union.Distinct = len(union.Arms) + 1
		}
		union.Arms = append(union.Arms, p.arm())
		q.Body = union
	}
	p.refuse("INTERSECT", "intersect")
	p.refuse("EXCEPT", "except")
	if p.accept("order") {
		p.expect("by")
		q.OrderBy = p.orderBy()
	}
	p.limits(q)
	p.refuse("locking rows", "for")
	return q
}

func (p *parser) arm() Arm {
	arm := Arm{Pos: p.token.pos}
	switch {
	case p.at("select"):
		arm.Body = p.selectClauses()
	case p.at("values"):
		arm.Body = p.values()
	case p.accept("table"):
		arm.Body = p.wholeTable()
	case p.at("("):
		arm.Body = enclosed(p, p.query)
	case p.token.kind == tokenWord && isOtherStatement(p.token.text):
		p.fail(arm.Pos, "%s is %w: the engine only runs queries", strings.ToUpper(p.token.text), ErrUnsupported)
	default:
		p.expected("SELECT")
	}
	return arm
}

// wholeTable parses a table, and selects all of it.
func (p *parser) wholeTable() *Select {
	at := p.token.pos
	return &Select{Pos: at, Items: []Item{{Expr: &Star{Pos: at}}}, From: p.table()}
}

func (p *parser) values() *Values {
	v := &Values{Pos: p.advance().pos}
	for more := true; more; more = p.accept(",") {
		at := p.token.pos
		row := enclosed(p, p.expressions)
		if v.Rows = append(v.Rows, row); len(row) != len(v.Rows[0]) {
			p.fail(at, "the rows of VALUES differ in length: this has %d, the first %d", len(row), len(v.Rows[0]))
		}
	}
	return v
}

func (p *parser) selectClauses() *Select {
	s := &Select{Pos: p.advance().pos}
	p.refuse("DISTINCT ON", "distinct", "on")
	s.Distinct = !p.accept("all") && p.accept("distinct")
	s.Items = list(p, p.item)
	p.refuse("SELECT INTO", "into")
	if p.accept("from") {
		s.From = p.from()
	}
	if p.accept("where") {
		s.Where = p.expression()
	}
	if p.accept("group") {
		p.expect("by")
		s.GroupBy = p.groupBy()
	}
	if p.accept("having") {
		s.Having = p.expression()
	}
	p.refuse("a window", "window")
	p.refuse("QUALIFY", "qualify")
	return s
}

func (p *parser) item() Item {
	e := p.expression()
	if star, ok := e.(*Star); ok {
		p.exclusions(star)
		return Item{Expr: star}
	}
	return Item{Expr: e, Alias: p.aliasName().Name}
}

func (p *parser) exclusions(star *Star) {
	column := func() *Column {
		first := p.name()
		if p.accept(".") {
			return &Column{Pos: first.Pos, Table: first.Name, Name: p.label().Name}
		}
		return &Column{Pos: first.Pos, Name: first.Name}
	}
	switch {
	case p.accept("exclude", "("):
		star.Exclude = list(p, column)
		p.expect(")")
	case p.accept("exclude"):
		star.Exclude = []*Column{column()}
	}
}

// aliasName parses [AS] name, if that comes next.
func (p *parser) aliasName() Ident {
	if p.accept("as") || p.token.isBareAlias() {
		return p.label()
	}
	return Ident{}
}

func (p *parser) groupBy() []Expr {
	switch {
	case p.accept("(", ")"):
		return []Expr{}
	case p.at("all"):
		return []Expr{&All{p.advance().pos}}
	}
	var keys []Expr
	for more := true; more; more = p.accept(",") {
		p.refuse("GROUPING SETS", "grouping", "sets")
		p.refuse("ROLLUP", "rollup", "(")
		p.refuse("CUBE", "cube", "(")
		key := p.expression()
		if row, ok := key.(*Operator); ok && row.Op == "row" {
			keys = append(keys, row.Args...)
		} else {
			keys = append(keys, key)
		}
	}
	p.refuse("ROLLUP", "with", "rollup")
	return keys
}

func (p *parser) orderBy() []Order {
	if p.at("all") {
		return []Order{p.direction(&All{p.advance().pos})}
	}
	return list(p, func() Order { return p.direction(p.expression()) })
}

// direction parses what may follow a key of ORDER BY.
func (p *parser) direction(key Expr) Order {
	descending := !p.accept("asc") && p.accept("desc")
	order := Order{Expr: key, Descending: descending, NullsFirst: descending}
	if p.accept("nulls") {
		if order.NullsFirst = p.accept("first"); !order.NullsFirst && !p.accept("last") {
			p.expected("FIRST or LAST")
		}
	}
	return order
}

// limits parses OFFSET, and LIMIT or FETCH, in either order.
func (p *parser) limits(q *Query) {
	for {
		at := p.token.pos
		switch {
		case q.Offset == nil && p.accept("offset"):
			q.Offset = p.expression()
			p.acceptRows()
		case q.Limit == nil && p.accept("limit", "all"):
			q.Limit = &Literal{Pos: at, Kind: Null}
		case q.Limit == nil && p.accept("limit"):
			q.Limit = p.expression()
			if p.at(",") {
				p.fail(at, "LIMIT m, n is %w; write LIMIT n OFFSET m", ErrUnsupported)
			}
		case q.Limit == nil && (p.accept("fetch", "first") || p.accept("fetch", "next")):
			q.Limit = p.fetchCount()
		default:
			return
		}
	}
}

func (p *parser) fetchCount() Expr {
	var count Expr = &Literal{Pos: p.token.pos, Kind: Number, Text: "1"}
	if !p.acceptRows() {
		if count = p.expression(); !p.acceptRows() {
			p.expected("ROWS")
		}
	}
	p.refuse("WITH TIES", "with", "ties")
	p.expect("only")
	return count
}

func (p *parser) acceptRows() bool { return p.accept("rows") || p.accept("row") }
