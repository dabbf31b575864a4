package expr

import (
	"math"

	"github.com/allot/allot/engine/vector"
)

func comparisonTable() table {
	pair := []form{takes(anything, anything).by(buildComparison)}
	return table{
		"=": pair, "<>,!=": pair, "<": pair, "<=": pair, ">": pair, ">=": pair, "is distinct from": pair,
		"in": {takes(anything, anything).andMore().by(buildIn)},
	}
}

// buildComparison casts a constant to the other side's type where it can, so that the executor meets
// a bare column.
func buildComparison(op Op, args []*Expr) (*Expr, error) {
	args, common, err := meet(op, args)
	if err != nil {
		return nil, err
	}
	for side, constant := range args {
		near, order, ok := narrow(constant, args[1-side].Type, common)
		if !ok || order != 0 && !isOrdering(op) {
			continue
		}
		if side == 0 {
			order = -order
		}
		args[side], op, common = near, adjusted(op, order), near.Type
		break
	}
	if common.Scale == vector.Nanos && common.Kind == timestamp && args[0].Type.Scale != args[1].Type.Scale {
		return compareEpochs(op, args)
	}
	for i, arg := range args {
		if common.Kind == numeric && arg.Type.Kind == numeric && arg.Type != common {
			args[i] = rescaled(arg, common)
		} else if args[i], err = Cast(arg, common); err != nil {
			return nil, err
		}
	}
	return buildPredicate(op, args)
}

// opRescale gives a decimal more digits after the point, only to be compared. A value that has no room
// for them becomes one that is beyond every decimal.
const opRescale Op = "rescale"

func rescaled(e *Expr, to vector.Type) *Expr {
	return node(opRescale, to, method{run: multiplyBy(vector.Pow10(int(to.Scale - e.Type.Scale)))}, e)
}

func isOrdering(op Op) bool { return op != OpEqual && op != OpNotEqual && op != OpDistinct }

// narrow rounds a constant to a value of type t, such that no value of t lies between them. order
// compares the constant with that value.
func narrow(constant *Expr, t, common vector.Type) (near *Expr, order int, ok bool) {
	if !constant.isValue() || t == common || t.Kind == vector.Null || t.Kind == numeric && common.Kind == double {
		return nil, 0, false
	}
	wide, err := Cast(constant, common)
	if err != nil || !wide.isValue() {
		return nil, 0, false
	}
	if t.Kind == integer && common.Kind == double {
		if size := math.Abs(wide.Value.Floats[0]); size >= maxExactFloat || common.Single && size >= maxExactSingle {
			return nil, 0, false // several integers equal it
		}
	}
	if near, err = Cast(wide, t); err != nil || !near.isValue() {
		return nil, 0, false
	}
	back, err := Cast(near, common)
	if err != nil || !back.isValue() {
		return nil, 0, false
	}
	return near, vector.Compare(wide.Value, 0, back.Value, 0), true
}

// adjusted returns the comparison to make after the right side has been lowered, if order is positive,
// or raised, by less than one step of the type.
func adjusted(op Op, order int) Op {
	switch isLess := op == OpLess || op == OpLessEqual; {
	case order > 0 && isLess:
		return OpLessEqual
	case order > 0:
		return OpGreater
	case order < 0 && isLess:
		return OpLess
	case order < 0:
		return OpGreaterEqual
	}
	return op
}

// compareEpochs compares moments that no one type of timestamp holds both of.
func compareEpochs(op Op, args []*Expr) (_ *Expr, err error) {
	for i, arg := range args {
		if args[i], err = Call(OpDatePart, Literal("epoch"), arg); err != nil {
			return nil, err
		}
	}
	return Call(op, args...)
}

func compare(c *call) error {
	out, a, b := c.out.Ints, c.args[0], c.args[1]
	switch c.expr.Op {
	case OpEqual:
		equalTo(out, a, b, 0)
	case OpLess:
		lessThan(out, a, b, 0)
	case OpGreater:
		lessThan(out, b, a, 0)
	case OpGreaterEqual:
		lessThan(out, a, b, 1)
	case OpLessEqual:
		lessThan(out, b, a, 1)
	default:
		equalTo(out, a, b, 1)
	}
	return nil
}

func distinct(c *call) error {
	out, a, b := c.out.Ints, c.args[0], c.args[1]
	equalTo(out, a, b, 1)
	if a.HasNulls() || b.HasNulls() {
		for row := range out {
			nullA, nullB := bit(a.IsNull(row)), bit(b.IsNull(row))
			out[row] = out[row]&^(nullA|nullB) | (nullA ^ nullB)
		}
	}
	return nil
}

// equalTo writes a = b, or if flip is 1 its opposite.
func equalTo(out []int64, a, b *vector.Vector, flip int64) {
	switch {
	case a.Type.InStrings():
		equalValues(out, a.Strings, b.Strings, flip)
	case a.Type.Kind == double:
		as, bs := a.Floats[:len(out)], b.Floats[:len(out)]
		for i, x := range as {
			y := bs[i]
			if out[i] = bit(x == y) ^ flip; math.IsNaN(x) {
				out[i] = bit(math.IsNaN(y)) ^ flip
			}
		}
	case a.IsWide() || b.IsWide():
		for i := range out {
			out[i] = bit(a.Int128(i) == b.Int128(i)) ^ flip
		}
	default:
		equalValues(out, a.Ints, b.Ints, flip)
	}
}

// lessThan writes a < b, or if flip is 1 its opposite.
func lessThan(out []int64, a, b *vector.Vector, flip int64) {
	switch {
	case a.Type.InStrings():
		lessValues(out, a.Strings, b.Strings, flip)
	case a.Type.Kind == double:
		as, bs := a.Floats[:len(out)], b.Floats[:len(out)]
		for i, x := range as {
			out[i] = (bit(x >= bs[i]) | bit(math.IsNaN(x))) ^ (flip ^ 1) // NaN is the greatest
		}
	case a.IsWide() || b.IsWide():
		for i := range out {
			out[i] = bit(a.Int128(i).Compare(b.Int128(i)) < 0) ^ flip
		}
	default:
		lessValues(out, a.Ints, b.Ints, flip)
	}
}

func equalValues[T int64 | string](out []int64, a, b []T, flip int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = bit(a[i] == b[i]) ^ flip
	}
}

func lessValues[T int64 | string](out []int64, a, b []T, flip int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = bit(a[i] < b[i]) ^ flip
	}
}
