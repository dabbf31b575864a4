package plan

import (
	"encoding/binary"
	"fmt"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// shape sums up an expression.
type shape struct {
	id   int // the same for equal expressions, and 0 for none
	size int // its parts as a tree, in which the list of an IN is one; counted only until past MaxSize
}

// shapes numbers expressions, so that finding every part of one among others takes linear time.
type shapes struct {
	known map[*expr.Expr]shape
	ids   map[shapeKey]int
}

type shapeKey struct {
	op     expr.Op
	t      vector.Type
	column expr.ColumnID
	detail string // a constant's value, or the ids of the arguments
}

func (s *shapes) of(e *expr.Expr) shape {
	if known, ok := s.known[e]; ok || e == nil {
		return known
	}
	if s.known == nil {
		s.known, s.ids = map[*expr.Expr]shape{}, map[shapeKey]int{}
	}
	size := 1
	var detail []byte
	if isConst(e) && !isNull(e) {
		detail = e.Value.AppendText([]byte{'='}, 0)
	}
	for i, arg := range e.Args {
		part := s.of(arg)
		detail = binary.AppendUvarint(detail, uint64(part.id))
		if i == 0 || e.Op != expr.OpIn {
			size = min(size+part.size, MaxSize+1)
		}
	}
	key := shapeKey{e.Op, e.Type, e.Column, string(detail)}
	if s.ids[key] == 0 {
		s.ids[key] = len(s.ids) + 1
	}
	s.known[e] = shape{s.ids[key], size}
	return s.known[e]
}

func (p *planner) id(e *expr.Expr) int { return p.shapes.of(e).id }

func (p *planner) size(e *expr.Expr) int { return p.shapes.of(e).size }

// label names an output that the query did not, for EXPLAIN.
func (p *planner) label(o output) string {
	if o.call == nil {
		return p.brief(o.value)
	}
	arg := "*"
	if o.call.Arg != nil {
		arg = p.brief(o.call.Arg)
	}
	if o.call.distinct {
		arg = "DISTINCT " + arg
	}
	if o.call.Function == PercentileCont || o.call.Function == PercentileDisc {
		arg += fmt.Sprint(", ", o.call.Fraction)
	}
	if o.call.Filter != nil {
		arg += " WHERE " + p.brief(o.call.Filter)
	}
	return string(o.call.Function) + "(" + arg + ")"
}

// brief writes e out if it is short, and else gives it a name.
func (p *planner) brief(e *expr.Expr) string {
	const mostParts, mostBytes = 12, 80
	if e.Op == expr.OpColumn {
		return e.Name
	}
	if p.size(e) <= mostParts {
		if text := e.String(); len(text) <= mostBytes {
			return text
		}
	}
	return fmt.Sprint("expr", p.id(e))
}
