package expr

import (
	"math"

	"github.com/allot/allot/engine/kernel"
	"github.com/allot/allot/engine/vector"
)

func roundingTable() table {
	whole := func(mode rounding) []form {
		return []form{
			takes(integer).by(func(_ Op, args []*Expr) (*Expr, error) { return args[0], nil }),
			takes(numeric).by(roundDecimal(mode)),
			takes(double).by(roundFloat(mode)),
		}
	}
	toPlaces := func(mode rounding) []form {
		return append(whole(mode), takes(numeric, integer).by(roundDecimal(mode)), takes(double, integer).by(roundFloat(mode)))
	}
	return table{
		"floor":        whole(downwards),
		"ceil,ceiling": whole(upwards),
		"round":        toPlaces(halfAway),
		"trunc":        toPlaces(towardsZero),
	}
}

func roundDecimal(mode rounding) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		places, scale := int64(0), int64(args[0].Type.Scale)
		if len(args) > 1 {
			if !args[1].isValue() { // the result has no one scale
				return Call(op, coerce(args[0], double, false), args[1])
			}
			places = max(args[1].Value.Ints[0], -2*vector.MaxDigits)
		}
		switch {
		case places > vector.MaxDigits:
			return args[0], nil
		case places >= scale:
			return Cast(args[0], decimal(int(places)))
		case scale-places > vector.MaxDigits:
			return Call(OpMultiply, args[0], Int(0))
		}
		m := method{run: dropDigits(int(scale-places), mode), unary: true}
		if places < 0 {
			m.run, m.fails = then(m.run, multiplyResult(vector.Pow10(int(-places)))), true
		}
		return node(op, decimal(int(max(places, 0))), m, args...), nil
	}
}

func roundFloat(mode rounding) builder {
	return func(op Op, args []*Expr) (*Expr, error) {
		t := args[0].Type
		m := method{run: func(c *call) error {
			mode.apply(c.out.Floats, c.args[0].Floats)
			return nil
		}}
		if len(args) > 1 {
			if m.run = mode.toPlaces; t.Single {
				m.run = then(m.run, roundToSingle)
			}
			if m.fails = !args[1].isValue() || args[1].Value.Ints[0] < 0; m.fails {
				m.run = then(m.run, checkDomain)
			}
		}
		return node(op, t, m, args...), nil
	}
}

func (mode rounding) apply(out, in []float64) {
	out = out[:len(in)]
	switch mode {
	case downwards:
		kernel.Floor(out, in)
	case upwards:
		for i, f := range in {
			out[i] = math.Ceil(f)
		}
	case towardsZero:
		for i, f := range in {
			out[i] = math.Trunc(f)
		}
	case halfAway:
		for i, f := range in {
			out[i] = roundHalfAway(f)
		}
	}
}

// roundHalfAway is math.Round without its branches.
func roundHalfAway(f float64) float64 {
	const justUnderHalf = 0.49999999999999994
	return math.Trunc(f + math.Copysign(justUnderHalf, f))
}

// toPlaces moves the point, rounds, and moves it back. It takes together the rows with equal places.
func (mode rounding) toPlaces(c *call) error {
	const maxPlaces = 308
	places := c.args[1].Ints
	for from, to := 0, 0; from < len(places); from = to {
		for to < len(places) && places[to] == places[from] {
			to++
		}
		n := int(min(max(places[from], -maxPlaces), maxPlaces))
		mode.applyScaled(c.out.Floats[from:to], c.args[0].Floats[from:to], math.Pow10(max(n, -n)), n < 0)
	}
	return nil
}

func (mode rounding) applyScaled(out, in []float64, power float64, coarser bool) {
	if coarser {
		for i, f := range in {
			out[i] = f / power
		}
		mode.apply(out, out)
		for i := range out {
			out[i] *= power
		}
		return
	}
	for i, f := range in {
		out[i] = f * power
	}
	mode.apply(out, out)
	for i, f := range out {
		if out[i] = f / power; !isFinite(f) { // it is too large to have such places
			out[i] = in[i]
		}
	}
}
