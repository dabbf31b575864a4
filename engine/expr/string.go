package expr

import (
	"strings"

	"github.com/allot/allot/engine/vector"
)

// maxShown bounds [Expr.String], since a small tree of shared parts can be huge when written out.
const maxShown = 2000

// String writes e as SQL.
func (e *Expr) String() string {
	var p printer
	p.expr(e)
	if p.Len() > maxShown {
		return strings.ToValidUTF8(p.String()[:maxShown], "") + "…"
	}
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) put(texts ...string) {
	for _, s := range texts {
		p.WriteString(s)
	}
}

func (p *printer) expr(e *Expr) {
	if p.Len() > maxShown {
		return
	}
	switch word := strings.ToUpper(string(e.Op)); {
	case e.Op == OpColumn:
		p.put(e.Name)
	case e.Op == OpConst:
		p.put(constantSQL(e.Value))
	case e.Op == OpCast || e.Op == OpTryCast:
		p.put(word, "(")
		p.expr(e.Args[0])
		p.put(" AS ", castTypeName(e), ")")
	case e.Op == OpCase:
		p.cases(e.Args)
	case e.isOperator():
		p.operator(e, word)
	default:
		p.put(string(e.Op))
		p.list(e.Args)
	}
}

func (e *Expr) isOperator() bool {
	switch e.Op {
	case OpAnd, OpOr, OpNot, OpDistinct, OpIsNull, OpIn, OpLike, OpILike, OpNegate:
		return true
	default:
		return e.Op[0] < 'a' || e.Op[0] > 'z'
	}
}

func (p *printer) operator(e *Expr, word string) {
	switch e.Op {
	case OpNot:
		p.put("NOT ")
	case OpNegate:
		p.put("-")
	default:
	}
	p.operand(e.Args[0])
	switch e.Op {
	case OpIsNull:
		p.put(" IS NULL")
	case OpIn:
		p.put(" IN ")
		p.list(e.Args[1:])
	default:
		for _, arg := range e.Args[1:] {
			p.put(" ", word, " ")
			p.operand(arg)
			if e.Op == OpLike || e.Op == OpILike {
				word = "ESCAPE"
			}
		}
	}
}

func (p *printer) operand(e *Expr) {
	if e.isOperator() {
		p.list([]*Expr{e})
	} else {
		p.expr(e)
	}
}

func (p *printer) list(args []*Expr) {
	p.put("(")
	for i, arg := range args {
		if i > 0 {
			p.put(", ")
		}
		p.expr(arg)
	}
	p.put(")")
}

func (p *printer) cases(args []*Expr) {
	p.put("CASE")
	for ; len(args) > 1; args = args[2:] {
		p.put(" WHEN ")
		p.expr(args[0])
		p.put(" THEN ")
		p.expr(args[1])
	}
	p.put(" ELSE ")
	p.expr(args[0])
	p.put(" END")
}

func constantSQL(v *vector.Vector) string {
	if v.IsNull(0) {
		return "NULL"
	}
	s := string(v.AppendText(nil, 0))
	if v.Type.IsNumber() || v.Type.Kind == vector.Bool {
		return s
	}
	s = "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if v.Type.Kind == vector.Text {
		return s
	}
	return strings.ToUpper(v.Type.String()) + " " + s
}
