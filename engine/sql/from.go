package sql

import "strings"

// from parses a FROM list. JOIN binds tighter than a comma.
func (p *parser) from() From {
	from := p.joins(p.table())
	for p.at(",") {
		from = &Join{Pos: p.advance().pos, Left: from, Right: p.joins(p.table())}
	}
	return from
}

// joins parses the joins, if any, that follow left.
func (p *parser) joins(left From) From {
	for {
		j := &Join{Pos: p.token.pos, Left: left}
		switch {
		case p.accept("cross"):
			p.expect("join")
			j.Right = p.table()
		case p.joinKind(j):
			j.Right = p.table()
			if !j.Natural {
				p.joinCondition(j)
			}
		default:
			return left
		}
		left = j
	}
}

// joinKind parses the keywords up to and including JOIN, if they come next.
func (p *parser) joinKind(j *Join) bool {
	j.Natural = p.accept("natural")
	p.refuse("FULL JOIN", "full")
	switch {
	case p.accept("left"):
		j.Kind = Left
	case p.accept("right"):
		j.Kind = Right
	case !p.accept("inner") && !p.at("join") && !j.Natural:
		return false
	}
	p.refuseForeignJoin()
	if j.Kind != Inner {
		p.accept("outer")
	}
	p.expect("join")
	return true
}

// refuseForeignJoin stops the joins of other dialects, whose first word would pass for an alias.
func (p *parser) refuseForeignJoin() {
	for _, word := range [...]string{"anti", "asof", "positional", "semi"} {
		if p.at(word, "join") {
			p.unsupported(p.token.pos, strings.ToUpper(word)+" JOIN")
		}
	}
}

func (p *parser) joinCondition(j *Join) {
	j.Right = p.joins(j.Right) // as in a JOIN b JOIN c ON … ON …
	switch {
	case p.accept("on"):
		j.On = p.expression()
	case p.accept("using"):
		j.Using = p.names()
	default:
		p.expected("ON or USING")
	}
}

func (p *parser) table() From {
	p.descend()
	defer p.ascend()
	if p.tables++; p.tables > MaxTables {
		p.fail(p.token.pos, "the query reads more than %d tables and subqueries", MaxTables)
	}
	p.refuse("LATERAL", "lateral")
	if p.at("(") {
		return p.enclosedTable()
	}
	t := p.tableName()
	if t.With == nil {
		p.stored = append(p.stored, t)
	}
	t.Alias = p.alias()
	p.refuse("TABLESAMPLE", "tablesample")
	return t
}

func (p *parser) tableName() *Table {
	if p.token.kind == tokenString {
		return p.path()
	}
	if !p.atName() {
		p.expectedName("a table")
	}
	t := &Table{Ident: p.label()}
	switch {
	case p.at("("):
		return p.tableFunction(t.Ident)
	case p.at(".") || p.at("/"):
		p.fail(t.Pos, "a table's name has one part; to read a file, put its path in single quotes")
	}
	if named := p.named[t.Name]; len(named) > 0 {
		t.With = named[len(named)-1]
	}
	return t
}

func (p *parser) path() *Table {
	if p.token.kind != tokenString {
		p.expected("a path in single quotes")
	}
	t := p.advance()
	return &Table{Ident: Ident{t.pos, t.text}, IsPath: true}
}

func (p *parser) tableFunction(function Ident) *Table {
	switch function.Name {
	case "read_parquet", "parquet_scan", "read_csv", "read_csv_auto":
	default:
		p.unsupported(function.Pos, "the table function "+function.Name)
	}
	return enclosed(p, func() *Table {
		t := p.path()
		p.refuse("an option of "+function.Name, ",")
		return t
	})
}

// enclosedTable parses a subquery, or joins in parentheses.
func (p *parser) enclosedTable() From {
	at := p.advance().pos
	var inside From
	if p.atQuery() {
		inside = &Derived{Pos: at, Query: p.query()}
	} else {
		inside = p.joins(p.table())
	}
	derived, isDerived := inside.(*Derived)
	if isDerived && derived.Alias.Name == "" && p.atQueryTail() {
		derived.Query = p.queryTail(Arm{derived.Pos, derived.Query})
	}
	p.expect(")")
	alias := p.alias()
	switch {
	case alias.Name == "":
		return inside
	case isDerived:
		derived.Alias = alias
		return derived
	}
	all := &Select{Pos: at, Items: []Item{{Expr: &Star{Pos: at}}}, From: inside}
	return &Derived{Pos: at, Query: &Query{Body: all}, Alias: alias}
}

func (p *parser) alias() Alias {
	p.refuseForeignJoin()
	alias := Alias{Ident: p.aliasName()}
	if alias.Name != "" && p.at("(") {
		alias.Columns = p.names()
	}
	p.refuseForeignJoin()
	return alias
}
