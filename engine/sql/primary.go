package sql

import "strconv"

// primary parses an expression that needs no operator.
func (p *parser) primary() Expr {
	at := p.token.pos
	switch {
	case p.token.kind == tokenNumber:
		return &Literal{Pos: at, Kind: Number, Text: p.advance().text}
	case p.token.kind == tokenString:
		return p.text()
	case p.at("true") || p.at("false"):
		return &Literal{Pos: at, Kind: Boolean, Text: p.advance().text}
	case p.accept("null"):
	case p.accept("*"):
		return &Star{Pos: at}
	case p.at("case"):
		return p.caseExpression()
	case p.at("("):
		items := p.parenthesized()
		if len(items) > 1 {
			return operator(at, "row", items...)
		}
		return items[0]
	case p.at("[") || p.at("array", "[") || p.at("array", "("):
		p.unsupported(at, "an array")
	case p.atName():
		return p.afterName()
	default:
		p.expectedName("an expression")
	}
	return &Literal{Pos: at, Kind: Null}
}

// text makes a string of the current token.
func (p *parser) text() *Literal {
	t := p.advance()
	return &Literal{Pos: t.pos, Kind: String, Text: t.text}
}

// parenthesized parses a list of expressions, or a subquery, in parentheses.
func (p *parser) parenthesized() []Expr {
	at := p.token.pos
	return enclosed(p, func() []Expr {
		if p.atQuery() {
			return []Expr{&Subquery{Pos: at, Query: p.query()}}
		}
		items := p.expressions()
		if sub, ok := items[0].(*Subquery); ok && len(items) == 1 && p.atQueryTail() {
			sub.Query = p.queryTail(Arm{sub.Pos, sub.Query})
		}
		return items
	})
}

// afterName parses an expression that starts with a name, or a keyword that could be one.
func (p *parser) afterName() Expr {
	if p.token.kind == tokenWord {
		if e := p.keywordForm(); e != nil {
			return e
		}
	}
	first := p.name()
	switch {
	case p.at("("):
		return p.call(first)
	case !p.accept("."):
		return &Column{Pos: first.Pos, Name: first.Name}
	case p.accept("*"):
		return &Star{Pos: first.Pos, Table: first.Name}
	}
	column := &Column{Pos: first.Pos, Table: first.Name, Name: p.label().Name}
	p.refuse("a name of three parts", ".")
	p.refuse("a function in a schema", "(")
	return column
}

// keywordForm parses a typed literal or a clock, and returns nil if the next word is just a name.
func (p *parser) keywordForm() Expr {
	word := p.token.text
	switch {
	case word == "interval":
		return p.interval()
	case isClock(word) && !p.peek().is("("):
		return &Call{Pos: p.advance().pos, Name: word}
	case !startsTypedLiteral(word):
		return nil
	case p.peek().kind == tokenString || p.at(word, "with", "time") || p.at(word, "without", "time") || p.at("double", "precision"):
		cast := p.castTo(nil)
		if p.token.kind != tokenString {
			p.expected("a value in single quotes")
		}
		cast.Arg = p.text()
		return cast
	}
	return nil
}

func (p *parser) interval() Expr {
	next := p.peek()
	if next.kind != tokenString && next.kind != tokenNumber {
		return nil
	}
	interval := &Interval{Pos: p.advance().pos, Text: p.advance().text}
	if p.token.kind == tokenWord && isIntervalUnit(p.token.text) {
		interval.Unit = p.advance().text
		p.refuse("an interval with a range of units", "to")
	} else if next.kind == tokenNumber {
		p.expected("a unit, such as DAY")
	}
	return interval
}

// castTo parses the name of a type.
func (p *parser) castTo(arg Expr) *Cast {
	if !p.atName() {
		p.expected("a type")
	}
	name := p.label()
	cast := &Cast{Pos: name.Pos, Arg: arg, Type: name.Name}
	switch {
	case name.Name == "double" && p.accept("precision"):
		cast.Type = "double precision"
	case (name.Name == "character" || name.Name == "char") && p.accept("varying"):
		cast.Type = "varchar"
	}
	if p.accept("(") {
		cast.Modifiers = list(p, p.modifier)
		p.expect(")")
	}
	if !p.accept("without", "time", "zone") && p.accept("with", "time", "zone") {
		cast.Type += " with time zone"
	}
	p.refuse("an array", "[")
	return cast
}

func (p *parser) modifier() int {
	n, err := strconv.Atoi(p.token.text)
	if p.token.kind != tokenNumber || err != nil {
		p.expected("a whole number")
	}
	p.advance()
	return n
}

func (p *parser) caseExpression() Expr {
	c := &Case{Pos: p.advance().pos}
	if !p.at("when") {
		c.Operand = p.expression()
	}
	for p.expect("when"); ; {
		condition := p.expression()
		p.expect("then")
		c.Whens = append(c.Whens, When{If: condition, Then: p.expression()})
		if !p.accept("when") {
			break
		}
	}
	if p.accept("else") {
		c.Else = p.expression()
	}
	p.expect("end")
	return c
}
