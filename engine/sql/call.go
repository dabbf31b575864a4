package sql

import "strings"

// call parses what follows the name of a function.
func (p *parser) call(function Ident) Expr {
	c := &Call{Pos: function.Pos, Name: strings.ToLower(function.Name)}
	if c.Name == "exists" {
		return &Exists{Pos: c.Pos, Query: enclosed(p, p.query)}
	}
	p.expect("(")
	switch c.Name {
	case "cast", "try_cast":
		return p.cast(c.Name == "try_cast")
	case "extract":
		p.extract(c)
	case "position":
		p.position(c)
	case "substring":
		p.substring(c)
	case "trim":
		p.trim(c)
	case "overlay":
		p.overlay(c)
	default:
		p.arguments(c)
	}
	p.expect(")")
	p.aggregateClauses(c)
	return c
}

func (p *parser) arguments(c *Call) {
	if p.at(")") {
		return
	}
	c.Distinct = !p.accept("all") && p.accept("distinct")
	c.Args = p.expressions()
	p.refuse("ORDER BY among the arguments of "+c.Name, "order")
}

func (p *parser) aggregateClauses(c *Call) {
	if p.accept("within", "group") {
		p.expect("(")
		p.expect("order")
		p.expect("by")
		c.WithinGroup = new(p.direction(p.expression()))
		p.expect(")")
	}
	if p.accept("filter", "(") {
		p.expect("where")
		c.Filter = p.expression()
		p.expect(")")
	}
	if p.at("over", "(") || p.at("over") && p.peek().isBareAlias() || p.at("ignore", "nulls") {
		p.unsupported(c.Pos, "a window function")
	}
}

func (p *parser) cast(try bool) Expr {
	arg := p.expression()
	p.expect("as")
	cast := p.castTo(arg)
	cast.Try = try
	p.expect(")")
	return cast
}

// extract parses unit FROM time.
func (p *parser) extract(c *Call) {
	if !p.atName() && p.token.kind != tokenString {
		p.expected("a unit, such as YEAR")
	}
	unit := p.text()
	p.expect("from")
	c.Args = []Expr{unit, p.expression()}
}

// position parses part IN text.
func (p *parser) position(c *Call) {
	part := p.above(precMatch)
	p.expect("in")
	c.Args = []Expr{p.expression(), part}
}

// substring parses text [FROM start] [FOR length], or plain arguments.
func (p *parser) substring(c *Call) {
	if c.Args = p.expressions(); len(c.Args) > 1 {
		return
	}
	if p.accept("from") {
		c.Args = append(c.Args, p.expression())
	}
	if !p.accept("for") {
		return
	}
	length := p.expression()
	switch {
	case len(c.Args) > 1:
		c.Args = append(c.Args, length)
	case p.accept("from"):
		c.Args = append(c.Args, p.expression(), length)
	default:
		c.Args = append(c.Args, &Literal{Pos: c.Pos, Kind: Number, Text: "1"}, length)
	}
}

// trim parses [BOTH | LEADING | TRAILING] [characters] FROM text, or plain arguments.
func (p *parser) trim(c *Call) {
	switch {
	case p.accept("leading"):
		c.Name = "ltrim"
	case p.accept("trailing"):
		c.Name = "rtrim"
	default:
		p.accept("both")
		c.Name = "btrim"
	}
	if !p.at("from") {
		c.Args = p.expressions()
	}
	if p.accept("from") {
		c.Args = append(p.expressions(), c.Args...)
	}
}

// overlay parses text PLACING part FROM start [FOR length], or plain arguments.
func (p *parser) overlay(c *Call) {
	c.Args = p.expressions()
	for _, keyword := range [...]string{"placing", "from", "for"} {
		if !p.accept(keyword) {
			return
		}
		c.Args = append(c.Args, p.expression())
	}
}
