package expr

import (
	"github.com/allot/allot/engine/vector"
)

func logicTable() table {
	return table{
		"and":     {takes(boolean).andMore().by(connective(false))},
		"or":      {takes(boolean).andMore().by(connective(true))},
		"not":     {takes(boolean).by(buildNot)},
		"is null": {takes(anything).by(buildPredicate)},
	}
}

// Predicate applies AND, OR, NOT, IS NULL or a comparison to arguments that have the types it needs.
// Unlike [Call] it cannot fail, and it simplifies nothing.
func Predicate(op Op, args ...*Expr) *Expr {
	return sealed(Expr{Op: op, Type: vector.Of(boolean), Args: args, method: predicateMethod(op)})
}

func buildPredicate(op Op, args []*Expr) (*Expr, error) {
	return node(op, vector.Of(boolean), predicateMethod(op), args...), nil
}

func predicateMethod(op Op) method {
	switch op {
	case OpAnd, OpOr:
		return method{run: connect, nulls: lazy}
	case OpNot:
		return method{run: not}
	case OpIsNull:
		return method{run: isNull, nulls: lenient}
	case OpDistinct:
		return method{run: distinct, nulls: lenient}
	default:
		return method{run: compare}
	}
}

// maxFlattened bounds the copying when an AND within an AND, or an OR within an OR, is opened up.
const maxFlattened = 256

// connective builds AND, which one false operand decides, or OR, which a true one does.
func connective(decisive bool) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		var kept []*Expr
		for _, arg := range args {
			switch {
			case arg.isBool(decisive):
				return arg, nil
			case arg.isBool(!decisive):
			case arg.Op == op && len(arg.Args) <= maxFlattened:
				kept = append(kept, arg.Args...)
			default:
				kept = append(kept, arg)
			}
		}
		switch len(kept) {
		case 0:
			return Bool(!decisive), nil
		case 1:
			return kept[0], nil
		}
		return buildPredicate(op, kept)
	}
}

// connect computes OR. For AND it flips the operands and the result.
func connect(c *call) error {
	decided, flip := c.out.Ints, bit(c.expr.Op == OpAnd)
	clear(decided)
	unreached := func() []bool {
		c.skipped = vector.Resize(c.skipped, len(decided))
		for row, d := range decided {
			c.skipped[row] = d != 0
		}
		combine(c.skipped, c.evaluator.skipped(), or)
		return c.skipped
	}
	for i := range c.operands {
		v, err := c.guarded(i, unreached)
		if err != nil {
			return err
		}
		values := v.Ints[:len(decided)]
		if !v.HasNulls() {
			for row, b := range values {
				decided[row] |= b ^ flip
			}
			continue
		}
		for row, null := range v.Nulls[:len(decided)] {
			decided[row] |= (values[row] ^ flip) & bit(!null)
		}
		c.addNulls(v.Nulls)
	}
	nulls := reinterpret[byte](c.out.Nulls)
	for row := range nulls {
		nulls[row] &^= byte(decided[row])
	}
	if flip != 0 {
		invert(decided, decided)
	}
	return nil
}

func buildNot(op Op, args []*Expr) (*Expr, error) {
	if args[0].Op == OpNot {
		return args[0].Args[0], nil
	}
	return buildPredicate(op, args)
}

func not(c *call) error {
	invert(c.out.Ints, c.args[0].Ints)
	return nil
}

func invert(out, in []int64) {
	out = out[:len(in)]
	for i, b := range in {
		out[i] = b ^ 1
	}
}

func isNull(c *call) error {
	clear(c.out.Ints)
	for row, null := range c.args[0].Nulls {
		c.out.Ints[row] = bit(null)
	}
	return nil
}
