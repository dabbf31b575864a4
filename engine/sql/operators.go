package sql

import "strings"

// precedence is how tightly an operator binds. The order is PostgreSQL's.
type precedence uint8

const (
	precNone precedence = iota
	precOr
	precAnd
	precNot
	precIs
	precCompare
	precMatch // BETWEEN, IN, LIKE
	precOther // || and the regular expression matches
	precSum
	precProduct
	precPower
	precZone // AT TIME ZONE, COLLATE
	precSign
	precCast
)

func (p *parser) expression() Expr { return p.above(precNone) }

func (p *parser) expressions() []Expr { return list(p, p.expression) }

// above parses an expression whose operators all bind more tightly than floor.
func (p *parser) above(floor precedence) Expr {
	p.descend()
	defer p.ascend()
	tallest := p.height
	p.height = 0
	e := p.prefix()
	for prec := p.precedence(); prec > floor; prec = p.precedence() {
		at := p.token.pos
		e = p.infix(e, prec)
		if p.height++; p.height > MaxChain {
			p.fail(at, "the expression chains more than %d operators", MaxChain)
		}
	}
	p.height = max(p.height, tallest)
	return e
}

func operator(at Pos, op string, args ...Expr) Expr { return &Operator{Pos: at, Op: op, Args: args} }

func negatedIf(not bool, e Expr) Expr {
	if not {
		return operator(e.At(), "not", e)
	}
	return e
}

func (p *parser) prefix() Expr {
	at := p.token.pos
	switch {
	case p.accept("not"):
		return operator(at, "not", p.above(precNot))
	case p.accept("+"):
		return operator(at, "positive", p.above(precSign))
	case p.accept("-"):
		e := p.above(precSign)
		// The sign joins a number, since the least integer has no positive twin.
		if n, ok := e.(*Literal); ok && n.Kind == Number && !strings.HasPrefix(n.Text, "-") {
			return &Literal{Pos: at, Kind: Number, Text: "-" + n.Text}
		}
		return operator(at, "negate", e)
	}
	return p.primary()
}

// precedence returns that of the operator that comes next, if one does.
func (p *parser) precedence() precedence {
	if p.token.kind != tokenWord && p.token.kind != tokenSymbol {
		return precNone
	}
	switch p.token.text {
	case "or":
		return precOr
	case "and":
		return precAnd
	case "is", "isnull", "notnull":
		return precIs
	case "=", "==", "<>", "!=", "<", "<=", ">", ">=":
		return precCompare
	case "not", "between", "in", "like", "ilike":
		return precMatch
	case "||", "~", "~*", "!~", "!~*", "&", "|", "#", "<<", ">>", "->", "->>", "//", "**":
		return precOther
	case "+", "-":
		return precSum
	case "*", "/", "%":
		return precProduct
	case "^":
		return precPower
	case "::", "[":
		return precCast
	}
	switch {
	case p.at("similar", "to"):
		return precMatch
	case p.at("at", "time", "zone") || p.at("collate"):
		return precZone
	}
	return precNone
}

// infix parses the operator that comes next, and whatever it takes besides left.
func (p *parser) infix(left Expr, prec precedence) Expr {
	switch prec {
	case precOr, precAnd:
		chain := &Operator{Pos: p.token.pos, Op: p.token.text, Args: []Expr{left}}
		for p.accept(chain.Op) {
			if chain.Args = append(chain.Args, p.above(prec)); len(chain.Args) > MaxChain {
				p.fail(chain.Pos, "more than %d conditions are joined by %s; use IN, or join a table of the values", MaxChain, strings.ToUpper(chain.Op))
			}
		}
		return chain
	case precIs:
		return p.test(left)
	case precCompare:
		return p.comparison(left)
	case precMatch:
		not := p.accept("not")
		return negatedIf(not, p.match(left, not))
	case precZone:
		return p.zoneOrCollation(left)
	case precCast:
		p.refuse("a subscript", "[")
		p.advance()
		return p.castTo(left)
	default:
	}
	t := p.advance()
	op, not := strings.CutPrefix(t.text, "!")
	if prec == precOther && op != "||" && op[0] != '~' {
		p.unsupported(t.pos, "the operator "+op)
	}
	return negatedIf(not, operator(t.pos, op, left, p.above(prec)))
}

// test parses IS and what follows it.
func (p *parser) test(left Expr) Expr {
	t := p.advance()
	if !t.is("is") {
		return negatedIf(t.is("notnull"), operator(t.pos, "is null", left))
	}
	not := p.accept("not")
	switch {
	case p.accept("distinct"):
		p.expect("from")
		return negatedIf(not, operator(t.pos, "is distinct from", left, p.above(precIs)))
	case p.at("null") || p.at("true") || p.at("false") || p.at("unknown"):
		return negatedIf(not, operator(t.pos, "is "+p.advance().text, left))
	}
	p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	return left
}

func (p *parser) comparison(left Expr) Expr {
	t := p.advance()
	op := t.text
	switch op {
	case "==":
		op = "="
	case "!=":
		op = "<>"
	}
	if p.atQuantifier() {
		all := p.advance().is("all")
		if all && op != "<>" || !all && op != "=" {
			p.unsupported(t.pos, "a quantified comparison other than = ANY and <> ALL")
		}
		return negatedIf(all, p.quantified(t.pos, left))
	}
	e := operator(t.pos, op, left, p.above(precCompare))
	if p.precedence() == precCompare {
		p.fail(p.token.pos, "syntax error: comparisons do not chain; join them with AND")
	}
	return e
}

func (p *parser) atQuantifier() bool {
	return p.at("any", "(") || p.at("some", "(") || p.at("all", "(")
}

// quantified parses the array or subquery after = ANY, which is IN by another name.
func (p *parser) quantified(at Pos, left Expr) Expr {
	if p.accept("(", "array", "[") {
		in := operator(at, "in", append([]Expr{left}, p.expressions()...)...)
		p.expect("]")
		p.expect(")")
		return in
	}
	return &InQuery{Pos: at, Arg: left, Query: enclosed(p, p.query)}
}

// match parses BETWEEN, IN, LIKE or ILIKE, and what follows it.
func (p *parser) match(left Expr, not bool) Expr {
	p.refuse("SIMILAR TO", "similar")
	at := p.token.pos
	switch {
	case p.accept("between"):
		return p.between(at, left)
	case p.accept("in"):
		items := p.parenthesized()
		if sub, ok := items[0].(*Subquery); ok && len(items) == 1 {
			return &InQuery{Pos: at, Arg: left, Query: sub.Query}
		}
		return operator(at, "in", append([]Expr{left}, items...)...)
	case p.at("like") || p.at("ilike"):
		op := p.advance().text
		if p.atQuantifier() {
			return p.likeEach(at, op, left, not)
		}
		args := []Expr{left, p.above(precMatch)}
		if p.accept("escape") {
			args = append(args, p.above(precMatch))
		}
		return operator(at, op, args...)
	}
	p.expected("BETWEEN, IN, LIKE or ILIKE")
	return left
}

// likeEach parses ANY (ARRAY[…]) or ALL (ARRAY[…]) after LIKE. A NOT before that is about each pattern,
// so to the caller, which negates the whole, ANY and ALL change places.
func (p *parser) likeEach(at Pos, op string, left Expr, not bool) Expr {
	quantifier := " any"
	if (p.advance().text == "all") != not {
		quantifier = " all"
	}
	if !p.accept("(", "array", "[") {
		p.unsupported(at, "LIKE with ANY or ALL of anything but ARRAY[…]")
	}
	each := operator(at, op+quantifier, append([]Expr{left}, p.expressions()...)...)
	p.expect("]")
	p.expect(")")
	return each
}

func (p *parser) between(at Pos, left Expr) Expr {
	op := "between"
	if !p.accept("asymmetric") && p.accept("symmetric") {
		op = "between symmetric"
	}
	low := p.above(precNot)
	p.expect("and")
	return operator(at, op, left, low, p.above(precMatch))
}

func (p *parser) zoneOrCollation(left Expr) Expr {
	at := p.token.pos
	if p.accept("at", "time", "zone") {
		return operator(at, "at time zone", left, p.above(precZone))
	}
	p.advance()
	if name := strings.ToLower(p.label().Name); name != "c" && name != "posix" {
		p.unsupported(at, `a collation other than "C"`)
	}
	return left
}
