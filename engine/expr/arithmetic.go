package expr

import (
	"errors"
	"math"
	"math/bits"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

var errDivisionByZero = errors.New("division by zero; guard the divisor with NULLIF(divisor, 0)")

func arithmeticTable() table {
	ints, decimals, floats := takes(integer, integer), takes(numeric, numeric), takes(double, double)
	signs := func(exact, float routine) []form {
		return []form{takes(integer).by(keepingType(exact)), takes(numeric).by(keepingType(exact)), takes(double).by(keepingType(float))}
	}
	return table{
		"+": {ints.tries(integer, addExact), decimals.by(aligned(addExact)), floats.by(onFloats(kernel.AddFloats))},
		"-": {ints.tries(integer, subtractExact), decimals.by(aligned(subtractExact)), floats.by(onFloats(kernel.SubtractFloats))},
		"*": {ints.tries(integer, multiplyExact), decimals.by(multiplyDecimals), floats.by(onFloats(kernel.MultiplyFloats))},
		"/": {ints.by(divideInts), floats.by(onFloats(kernel.DivideFloats))},

		"%,mod":  {ints.by(divideInts), decimals.by(aligned(remainderExact)), floats.tries(double, remainderFloats)},
		"div":    {ints.by(renamed(OpDivide)), decimals.by(wholeQuotient)},
		"negate": signs(negateExact, negateFloats),
		"abs":    signs(absExact, absFloats),
		"sign":   {takes(double).gives(integer, toInts(func(c *call, row int) int64 { return signOf(c.args[0], row) }))},
	}
}

// keepingType builds a change of sign, which can overflow only in 64 bits.
func keepingType(run routine) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		t := args[0].Type
		return node(op, t, method{run: run, fails: t.Kind == integer || t.Kind == interval}, args...), nil
	}
}

// aligned builds an operation on decimals at the larger of their scales.
func aligned(run routine) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		args, err := unify(op, args)
		if err != nil {
			return nil, err
		}
		return node(op, args[0].Type, method{run: run, fails: true}, args...), nil
	}
}

func multiplyDecimals(op Op, args []*Expr) (*Expr, error) {
	scale := int(args[0].Type.Scale + args[1].Type.Scale)
	if scale > vector.MaxDigits {
		return Call(op, coerce(args[0], double, false), args[1])
	}
	return node(op, decimal(scale), method{run: multiplyExact, fails: true}, args...), nil
}

// Exact arithmetic runs over all rows in 64 bits and gathers the signs of overflow. Only if there are
// any does it start again in 128 bits, and look at which rows are NULL.

func (c *call) narrowInts() (out, a, b []int64, narrow bool) {
	return c.out.Ints, c.args[0].Ints, c.args[1].Ints, !c.args[0].IsWide() && !c.args[1].IsWide()
}

func addExact(c *call) error {
	if out, a, b, narrow := c.narrowInts(); narrow && addInts(out, a, b) {
		return nil
	}
	return c.each(func(row int) error {
		x, ok := c.args[0].Int128(row).Add(c.args[1].Int128(row))
		return c.setExact(row, x, ok)
	})
}

func subtractExact(c *call) error {
	if out, a, b, narrow := c.narrowInts(); narrow && subtractInts(out, a, b) {
		return nil
	}
	return c.each(func(row int) error {
		x, ok := c.args[0].Int128(row).Add(c.args[1].Int128(row).Negate())
		return c.setExact(row, x, ok)
	})
}

func multiplyExact(c *call) error {
	out, a, b, narrow := c.narrowInts()
	if narrow && multiplyInts(out, a, b) {
		return nil
	}
	if narrow && c.out.Type.Kind == numeric { // no such product has 39 digits
		for row := range out {
			c.out.SetInt128(row, vector.Product(a[row], b[row]))
		}
		return nil
	}
	return c.each(func(row int) error {
		x, ok := c.args[0].Int128(row).Multiply(c.args[1].Int128(row))
		return c.setExact(row, x, ok)
	})
}

func addInts(out, a, b []int64) (fits bool) {
	out, b = out[:len(a)], b[:len(a)]
	var overflow int64
	for i, x := range a {
		y := b[i]
		sum := x + y
		out[i] = sum
		overflow |= (x ^ sum) & (y ^ sum)
	}
	return overflow >= 0
}

func subtractInts(out, a, b []int64) (fits bool) {
	out, b = out[:len(a)], b[:len(a)]
	var overflow int64
	for i, x := range a {
		y := b[i]
		difference := x - y
		out[i] = difference
		overflow |= (x ^ y) & (x ^ difference)
	}
	return overflow >= 0
}

func multiplyInts(out, a, b []int64) (surelyFits bool) {
	out, b = out[:len(a)], b[:len(a)]
	var sizesA, sizesB int64
	for i, x := range a {
		y := b[i]
		out[i] = x * y
		sizesA |= x ^ x>>63
		sizesB |= y ^ y>>63
	}
	return productsFit(sizesA, sizesB)
}

// productsFit reports whether numbers with no more bits than a and b surely multiply within 64.
func productsFit(a, b int64) bool { return bits.Len64(uint64(a))+bits.Len64(uint64(b)) < 63 }

// divideInts builds / and % of integers.
func divideInts(op Op, args []*Expr) (*Expr, error) {
	m := method{run: divideByColumn, fails: true}
	if by := args[1]; by.isValue() && by.Value.Ints[0] > 1 {
		d := newDivisor(by.Value.Ints[0])
		m = method{unary: true, run: func(c *call) error {
			out, in := c.out.Ints, c.args[0].Ints
			d.divide(out, in, d.by, d.by)
			if op == OpModulo {
				for i, x := range in {
					out[i] = x - out[i]*int64(d.by)
				}
			}
			return nil
		}}
	}
	return node(op, args[0].Type, m, args...), nil
}

func divideByColumn(c *call) error {
	out, a, b, _ := c.narrowInts()
	modulo := c.expr.Op == OpModulo
	for row, by := range b {
		switch x := a[row]; {
		case c.out.IsNull(row):
		case by == 0:
			return errDivisionByZero
		case modulo:
			out[row] = x % by
		case by == -1 && x == math.MinInt64:
			return c.overflow(row)
		default:
			out[row] = x / by
		}
	}
	return nil
}

func remainderExact(c *call) error {
	if _, _, _, narrow := c.narrowInts(); narrow {
		return divideByColumn(c)
	}
	return c.divideWide(func(_, remainder vector.Int128) vector.Int128 { return remainder })
}

func wholeQuotient(op Op, args []*Expr) (*Expr, error) {
	args, err := unify(op, args)
	if err != nil {
		return nil, err
	}
	return node(op, decimal(0), method{fails: true, run: func(c *call) error {
		return c.divideWide(func(quotient, _ vector.Int128) vector.Int128 { return quotient })
	}}, args...), nil
}

func (c *call) divideWide(pick func(quotient, remainder vector.Int128) vector.Int128) error {
	return c.each(func(row int) error {
		by := c.args[1].Int128(row)
		if by.Sign() == 0 {
			return errDivisionByZero
		}
		return c.setExact(row, pick(c.args[0].Int128(row).Divide(by)), true)
	})
}

func negateExact(c *call) error { return c.flipSigns(-1) }
func absExact(c *call) error    { return c.flipSigns(0) }

// flipSigns negates the negative rows, and the others too if positives is -1.
func (c *call) flipSigns(positives int64) error {
	in := c.args[0]
	if !in.IsWide() {
		out, overflow := c.out.Ints[:len(in.Ints)], int64(0)
		for i, x := range in.Ints {
			flip := x>>63 | positives
			out[i] = x ^ flip - flip
			overflow |= x & -x
		}
		if overflow >= 0 {
			return nil
		}
	}
	return c.each(func(row int) error {
		x := in.Int128(row)
		if x.High|positives < 0 {
			x = x.Negate()
		}
		return c.setExact(row, x, true)
	})
}

func signOf(v *vector.Vector, row int) int64 {
	if v.Type.Kind == double {
		return bit(v.Floats[row] > 0) - bit(v.Floats[row] < 0)
	}
	return int64(v.Int128(row).Sign())
}
