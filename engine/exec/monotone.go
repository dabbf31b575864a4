package exec

import (
	"math"

	"github.com/allot/allot/engine/expr"
	"github.com/allot/allot/engine/vector"
)

// isMonotone reports whether e is a function of one column that never rises or never falls, over any
// finite range at whose ends it has a value.
func isMonotone(e *expr.Expr) bool {
	if e.Op == expr.OpColumn {
		return true
	}
	at := soleVariable(e)
	if at < 0 || !isMonotone(e.Args[at]) {
		return false
	}
	switch e.Op {
	case expr.OpLess, expr.OpLessEqual, expr.OpGreater, expr.OpGreaterEqual, expr.OpNot, expr.OpNegate, expr.OpDateTrunc:
		return true
	case expr.OpAdd, expr.OpSubtract, expr.OpMultiply:
		// Adding a month is not: 30 January at noon comes out later than 31 January at dawn.
		return e.Args[0].Type.IsNumber() && e.Args[1].Type.IsNumber() && isFinite(e.Args[1-at])
	case expr.OpDivide, expr.OpFloor, "ceil", "round", "trunc":
		return at == 0 && e.Type.IsNumber()
	case expr.OpCast:
		from := e.Args[0].Type
		return from.IsNumber() && e.Type.IsNumber() || isMoment(from) && isMoment(e.Type)
	case expr.OpDatePart:
		return isMoment(e.Args[1].Type) && (unitOf(e) == "year" || unitOf(e) == "epoch")
	}
	return false
}

// soleVariable returns which argument of e is not a constant, or -1 if there is not exactly one.
func soleVariable(e *expr.Expr) int {
	at := -1
	for i, arg := range e.Args {
		if arg.Op != expr.OpConst {
			if at >= 0 {
				return -1
			}
			at = i
		}
	}
	return at
}

func isFinite(constant *expr.Expr) bool {
	return constant.Type.Kind != vector.Float || math.Abs(constant.Value.Floats[0]) <= math.MaxFloat64
}

func isMoment(t vector.Type) bool { return t.Kind == vector.Date || t.Kind == vector.Timestamp }

// unitOf returns the unit of a date_trunc or date_part.
func unitOf(e *expr.Expr) string { return e.Args[0].Value.Strings[0] }

// comparesColumn reports whether e compares a bare column with a constant, or is the negation of that.
// It is then monotone even where there are infinities and NaN.
func comparesColumn(e *expr.Expr) bool {
	if e.Op == expr.OpNot {
		return comparesColumn(e.Args[0])
	}
	return e.Type.Kind == vector.Bool && len(e.Args) == 2 && e.Args[soleVariable(e)].Op == expr.OpColumn
}

// isMonotoneOver reports whether e is monotone over all the values of f, its one column.
func isMonotoneOver(e *expr.Expr, f *field) bool {
	if !f.bounded || !isMonotone(e) {
		return false
	}
	edge := int64(math.MaxInt64)
	if f.typ.Kind == vector.Float && !f.coded {
		edge = vector.FloatKey(math.Inf(1))
	}
	return -edge < f.lo && f.hi < edge || comparesColumn(e)
}

// oneColumn is the input of an expression that has one column.
type oneColumn struct{ *vector.Vector }

func (c oneColumn) Column(expr.ColumnID) *vector.Vector { return c.Vector }

// curve computes a monotone expression at chosen keys of its field. What it learns is exact, because
// it comes from the evaluator that rows would have gone through.
type curve struct {
	field     *field
	evaluator *expr.Evaluator
	input     vector.Vector
}

func newCurve(e *expr.Expr, f *field) *curve {
	return &curve{field: f, evaluator: expr.NewEvaluator(e)}
}

// at returns the values at keys, or nil if any has none.
func (c *curve) at(keys ...int64) *vector.Vector {
	c.field.valuesOfKeys(&c.input, keys)
	v, err := c.evaluator.Eval(oneColumn{&c.input})
	if err != nil {
		return nil
	}
	for _, null := range v.Nulls {
		if null {
			return nil
		}
	}
	return v
}

// levelUntil returns the last key, no higher than hi, at which the value is still that at lo.
func (c *curve) levelUntil(lo, hi int64) (last int64, ok bool) {
	const probes = 32
	keys := make([]int64, 0, probes+2)
	for lo < hi {
		stride := max(uint64(hi-lo)/probes, 1)
		keys = append(keys[:0], lo)
		for key := lo; uint64(hi-key) > stride; {
			key += int64(stride)
			keys = append(keys, key)
		}
		keys = append(keys, hi)
		v := c.at(keys...)
		if v == nil {
			return 0, false
		}
		changed := 1
		for changed < len(keys) && vector.Compare(v, 0, v, changed) == 0 {
			changed++
		}
		if changed == len(keys) {
			return hi, true
		}
		lo, hi = keys[changed-1], keys[changed]-1
	}
	return lo, true
}
