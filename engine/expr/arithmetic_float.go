package expr

import (
	"math"

	"github.com/allot/allot/engine/vector"
)

func isFinite(f float64) bool { return f-f == 0 }

// onFloats builds an operation from a kernel that reports whether all of its results are finite.
func onFloats(compute func(dst, a, b []float64) (finite bool)) builder {
	run := func(c *call) error {
		if compute(c.out.Floats, c.args[0].Floats, c.args[1].Floats) {
			return nil
		}
		return c.checkFloats()
	}
	return func(op Op, args []*Expr) (*Expr, error) {
		t, m := vector.Of(double), method{run: run, fails: !isHarmless(op, args[0], args[1])}
		if args[0].Type.Single && args[1].Type.Single {
			t.Single, m.run, m.fails = true, then(run, roundToSingle), true
		}
		return node(op, t, m, args...), nil
	}
}

// isHarmless reports whether a constant operand keeps an operation from failing on any float.
func isHarmless(op Op, a, b *Expr) bool {
	if a.isValue() && op != OpDivide {
		b = a
	}
	if !b.isValue() {
		return false
	}
	switch size := math.Abs(b.Value.Floats[0]); op {
	case OpMultiply:
		return size <= 1
	case OpDivide:
		return size >= 1
	default:
		return isFinite(math.MaxFloat64 + size)
	}
}

// checkFloats finds the results that are not finite through no fault of the operands.
func (c *call) checkFloats() error {
	for row, result := range c.out.Floats {
		if isFinite(result) || c.out.IsNull(row) {
			continue
		}
		a, b := c.float(0, row), c.float(1, row)
		if b == 0 && !math.IsNaN(a) && (c.expr.Op == OpDivide || c.expr.Op == OpModulo) {
			return errDivisionByZero
		}
		if isFinite(a) && isFinite(b) {
			return c.overflow(row)
		}
	}
	return nil
}

func remainderFloats(c *call) error {
	for row := range c.out.Floats {
		c.out.Floats[row] = math.Mod(c.float(0, row), c.float(1, row))
	}
	return c.checkFloats()
}

func negateFloats(c *call) error {
	in := c.args[0].Floats
	out := c.out.Floats[:len(in)]
	for i, f := range in {
		out[i] = -f
	}
	return nil
}

func absFloats(c *call) error {
	in := c.args[0].Floats
	out := c.out.Floats[:len(in)]
	for i, f := range in {
		out[i] = math.Abs(f)
	}
	return nil
}
